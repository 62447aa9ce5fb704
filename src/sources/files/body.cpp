#include "sources/files/body.hpp"

#include <algorithm>
#include <cmath>

#include "base/encoding.hpp"

namespace granary::sources {
namespace {

// Longer files are no reports, and are not worth adding up.
constexpr size_t most_summed_rows = 100'000;
constexpr size_t longest_footer = 20;

// A figure's value with a point as the decimal mark, and with a comma.
std::array<double, 2> amounts_of(std::string_view figure) {
  double digits = 0;
  std::array<double, 2> scales{};
  for (const char c : figure) {
    if (c == '.' || c == ',') scales[c == '.' ? 0 : 1] = 1;
    if (c < '0' || c > '9') continue;
    digits = (digits * 10) + (c - '0');
    for (double& scale : scales) scale *= 10;
  }
  if (figure.find_first_of("-(") != std::string_view::npos) digits = -digits;
  return {digits / std::max(scales[0], 1.0), digits / std::max(scales[1], 1.0)};
}

bool says_total(std::string_view label) {
  static const Names words{"total", "totals", "sum",   "totalt",      "totaal",         "totale", "summa",
                           "summe", "gesamt", "итого", "gesamtsumme", "gesamtergebnis", "合計",   "合计"};
  const std::string text = caseless(trim(label.substr(0, label.find(':'))));
  return contains(words, text.substr(0, text.find(' '))) || contains(words, text.substr(text.rfind(' ') + 1));
}

// It has only words, each over a column of figures, and nothing where all other rows start.
bool holds_units(const Row& header, const Row& row, std::span<const Row> others) {
  const size_t start = first_filled(header.fields);
  const auto starts_there = [&](const Row& other) { return first_filled(other.fields) == start; };
  if (others.size() < 2 || starts_there(row) || !std::ranges::all_of(others, starts_there)) return false;
  for (size_t column = 0; column < row.fields.size(); ++column) {
    const Value& field = row.fields[column];
    if (!is_blank(field) && (is_figure(field) || !is_column_of_figures(others, column))) return false;
  }
  return count_filled(row.fields) > 0;
}

}  // namespace

Body::Body(std::span<const Row> above, std::span<const Row> beneath, Sink& sink) : sink_(sink) {
  if (above.empty() || count_filled(above.back().fields) < 2) return;
  above_.assign(above.begin(), above.end());
  columns_.resize(above.back().fields.size());
  if (!beneath.empty() && holds_units(above.back(), beneath[0], beneath.subspan(1))) units_line_ = beneath[0].line;
}

void Body::add(int64_t line, std::span<const Value> fields, bool follows_gap, const std::string& flaw) {
  if (is_repeat(fields)) return;
  if (line == units_line_) {
    sink_.add_malformed(line, "the row seems to hold the columns' units", fields, {});
    return;
  }
  const bool may_be_footer = !above_.empty() && rows_ > 0 && footer_.size() < longest_footer;
  if (may_be_footer && (is_total(fields) || is_footnote(fields, follows_gap))) {
    footer_.push_back({{line, {fields.begin(), fields.end()}}, flaw});
    return;
  }
  release_footer();
  pass_on(line, fields, flaw);
}

void Body::release_footer() {
  for (const Held& held : footer_) pass_on(held.row.line, held.row.fields, held.flaw);
  footer_.clear();
}

std::optional<int64_t> Body::footer_line() const {
  return footer_.empty() ? std::nullopt : std::optional(footer_[0].row.line);
}

bool Body::is_repeat(std::span<const Value> fields) const {
  return std::ranges::any_of(above_, [&](const Row& row) {
    const size_t shared = std::min(fields.size(), row.fields.size());
    const std::span<const Value> printed = row.fields;
    return std::ranges::equal(fields.first(shared), printed.first(shared), {}, &Value::text, &Value::text) &&
           count_filled(fields.subspan(shared)) + count_filled(printed.subspan(shared)) == 0;
  });
}

bool Body::has_only_figures(size_t column) const {
  return column < columns_.size() && columns_[column].has_figures && !columns_[column].has_words;
}

// "Total" may be somebody's name. So it must stand in a column of figures, or its own figures must add up.
bool Body::is_total(std::span<const Value> fields) const {
  const size_t label = first_filled(fields);
  if (label == fields.size() || fields.size() > columns_.size() || is_figure(fields[label])) return false;
  size_t sums = 0;
  for (size_t column = label + 1; column < fields.size(); ++column) {
    if (is_blank(fields[column])) continue;
    if (!is_figure(fields[column])) return false;
    const std::array<double, 2> amounts = amounts_of(fields[column].text);
    const auto adds_up = [&](size_t mark) {
      return std::abs(amounts.at(mark) - columns_[column].sums.at(mark)) <= std::abs(amounts.at(mark)) * 1e-9;
    };
    if (adds_up(0) || adds_up(1)) ++sums;
  }
  const bool adds_up = rows_ > 1 && sums > 0 && sums + 1 == count_filled(fields);
  return (has_only_figures(label) || adds_up) && says_total(fields[label].text);
}

bool Body::is_footnote(std::span<const Value> fields, bool follows_gap) const {
  if ((!follows_gap && footer_.empty()) || count_filled(fields) != 1) return false;
  const size_t column = first_filled(fields);
  const std::string_view text = trim(fields[column].text);
  if (column > first_filled(above_.back().fields) || is_figure(fields[column]) || !text.contains(' ')) return false;
  return has_only_figures(column) || text.contains(": ") || !footer_.empty();
}

void Body::pass_on(int64_t line, std::span<const Value> fields, const std::string& flaw) {
  if (flaw.empty()) {
    sink_.add_row(line, fields);
  } else {
    sink_.add_malformed(line, flaw, fields, {});
  }
  if (++rows_ == most_summed_rows) {
    for (Column& column : columns_) column.sums.fill(std::nan(""));
  }
  if (rows_ >= most_summed_rows || !flaw.empty()) return;
  for (size_t i = 0; i < std::min(fields.size(), columns_.size()); ++i) {
    Column& column = columns_[i];
    if (is_figure(fields[i])) {
      column.has_figures = true;
      std::ranges::transform(column.sums, amounts_of(fields[i].text), column.sums.begin(), std::plus());
    } else {
      column.has_words = column.has_words || !is_blank(fields[i]);
    }
  }
}

}  // namespace granary::sources
