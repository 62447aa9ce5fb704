#include "sources/files/totals.hpp"

#include <algorithm>
#include <cmath>

#include "base/encoding.hpp"

namespace granary::sources {

TotalLabel total_label_of(std::span<const Value> fields) {
  static const Names totals{"total",          "totals", "grand total", "grand totals", "total general",
                            "total général",  "sum",    "sum total",   "totalt",       "totaal",
                            "totale",         "summa",  "summe",       "gesamt",       "gesamtsumme",
                            "gesamtergebnis", "итого",  "合計",        "合计"};
  static const Names subtotals{"subtotal",  "subtotals",     "sub-total", "sub total", "sous-total",
                               "subtotaal", "zwischensumme", "delsum",    "小計",      "小计"};
  const size_t label = first_filled(fields);
  const auto is_no_word = [](const Value& field) { return is_blank(field) || is_figure(field); };
  if (label == fields.size() || is_figure(fields[label]) ||
      !std::ranges::all_of(fields.subspan(label + 1), is_no_word)) {
    return TotalLabel::None;
  }
  std::string_view written = trim(fields[label].text);
  if (written.ends_with(':')) written = trim(written.substr(0, written.size() - 1));
  const std::string text = caseless(written);
  if (contains(totals, text)) return TotalLabel::Total;
  if (contains(subtotals, text)) return TotalLabel::Subtotal;
  if (!text.contains(' ')) return TotalLabel::None;
  for (const std::string& word : {text.substr(0, text.find(' ')), text.substr(text.rfind(' ') + 1)}) {
    if (contains(totals, word) || contains(subtotals, word)) return TotalLabel::Partly;
  }
  return TotalLabel::None;
}

void Tally::Sum::add(const Sum& other) {
  value += other.value;
  rounding += other.rounding;
  least = std::min(least, other.least);
  greatest = std::max(greatest, other.greatest);
}

Tally::Sums Tally::sums_of(std::string_view figure) {
  double digits = 0;
  std::array<double, 2> scales{};
  for (const char c : figure) {
    if (c == '.' || c == ',') scales[c == '.' ? 0 : 1] = 1;
    if (c < '0' || c > '9') continue;
    digits = (digits * 10) + (c - '0');
    for (double& scale : scales) scale *= 10;
  }
  if (figure.find_first_of("-(") != std::string_view::npos) digits = -digits;
  const auto under = [&](double scale) {
    const double unit = 1 / std::max(scale, 1.0);
    const double value = digits * unit;
    return Sum{value, scale > 1 || figure.ends_with('%') ? unit / 2 : 0, value, value};
  };
  return {under(scales[0]), under(scales[1])};
}

void Tally::add(std::span<const Value> fields) {
  ++rows_;
  for (size_t i = 0; i < std::min(fields.size(), columns_.size()); ++i) {
    Column& column = columns_[i];
    if (is_figure(fields[i])) {
      column.has_figures = true;
      const Sums sums = sums_of(fields[i].text);
      for (const size_t mark : {0U, 1U}) column.sums.at(mark).add(sums.at(mark));
    } else {
      column.has_words = column.has_words || !is_blank(fields[i]);
    }
  }
}

void Tally::add(const Tally& other) {
  rows_ += other.rows_;
  for (size_t i = 0; i < columns_.size(); ++i) {
    columns_[i].has_figures = columns_[i].has_figures || other.columns_[i].has_figures;
    columns_[i].has_words = columns_[i].has_words || other.columns_[i].has_words;
    for (const size_t mark : {0U, 1U}) columns_[i].sums.at(mark).add(other.columns_[i].sums.at(mark));
  }
}

bool Tally::has_only_figures(size_t column) const {
  return column < columns_.size() && columns_[column].has_figures && !columns_[column].has_words;
}

bool Tally::bears_out(std::span<const Value> fields, bool may_be_zeros) const {
  if (rows_ == 0 || fields.size() > columns_.size()) return false;
  bool has_sum = false;
  bool has_zero = false;
  bool has_other = false;
  for (size_t column = first_filled(fields) + 1; column < fields.size(); ++column) {
    if (is_blank(fields[column])) continue;
    const Sums printed = sums_of(fields[column].text);
    bool is_sum = false;
    bool is_summary = false;
    for (const size_t mark : {0U, 1U}) {
      const Sum& sum = columns_[column].sums.at(mark);
      const double value = printed.at(mark).value;
      const double rounding = rows_ > 1 ? sum.rounding : 0;
      is_sum = is_sum || std::abs(value - sum.value) <= rounding + (std::abs(value) * 1e-9);
      is_summary = is_summary || (value >= sum.least && value <= sum.greatest) || value == static_cast<double>(rows_);
    }
    if (!is_sum && (!is_summary || rows_ == 1)) return false;
    (!is_sum ? has_other : printed[0].value == 0 ? has_zero : has_sum) = true;
  }
  return has_sum || (may_be_zeros && has_zero && !has_other);
}

}  // namespace granary::sources
