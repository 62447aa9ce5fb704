#include "sources/files/header.hpp"

#include <algorithm>
#include <ranges>

#include "base/encoding.hpp"
#include "sources/files/titles.hpp"

namespace granary::sources {
namespace {

const std::string header_key = "header";  // its folded names, one a line

std::set<std::string> names_in(const Row& row) {
  std::set<std::string> names;
  for (const Value& field : row.fields) names.insert(folded(field.text));
  names.erase("");
  return names;
}

}  // namespace

bool is_excluded(const project::SourceTable& table, std::string_view column) {
  return std::ranges::any_of(table.exclude, [&](const Text& name) { return folded(name.value) == folded(column); });
}

std::vector<SourceColumn> header_columns(std::span<const Value> header, const project::SourceTable& table) {
  std::set<std::string> written;
  for (const Value& field : header) written.insert(folded(field.text));
  std::set<std::string> given;
  std::map<std::string, int> last_numbers;
  std::vector<SourceColumn> columns;
  for (const Value& field : header) {
    const bool unnamed = unpadded(field.text).empty();
    const std::string stem = unnamed ? fmt("column_{}", columns.size() + 1) : std::string(unpadded(field.text));
    if (!unnamed && is_excluded(table, stem)) {
      columns.push_back({stem});
      continue;
    }
    std::string name = stem;
    int& number = last_numbers.try_emplace(folded(stem), 1).first->second;
    while (given.contains(folded(name)) || ((unnamed || name != stem) && written.contains(folded(name)))) {
      name = fmt("{}_{}", stem, ++number);
    }
    given.insert(folded(name));
    columns.push_back({.name = name, .unnamed = unnamed});
  }
  return columns;
}

std::vector<SourceColumn> declared_columns(const project::SourceTable& table) {
  std::vector<SourceColumn> columns;
  columns.reserve(table.columns.size());
  for (const project::ColumnSetting& column : table.columns) columns.push_back({column.name.value});
  return columns;
}

HeaderFinder::HeaderFinder(const Reading& reading)
    : memory_(reading.memory), is_first_row_(reading.table.file.skip == 0) {
  for (const Text& name : reading.table.key) declared_.insert(folded(name.value));
  for (const project::ColumnSetting& column : reading.table.columns) {
    declared_.insert(folded(column.name.value));
    for (const Text& name : column.from) declared_.insert(folded(name.value));
  }
  if (const auto last = memory_.find(header_key); last != memory_.end()) {
    for (const auto name : std::views::split(last->second, '\n')) remembered_.emplace(name.begin(), name.end());
  }
}

std::pair<size_t, size_t> HeaderFinder::known_in(const Row& row) const {
  size_t declared = 0;
  size_t remembered = 0;
  for (const std::string& name : names_in(row)) {
    declared += declared_.count(name);
    remembered += remembered_.count(name);
  }
  return {declared, remembered > 1 ? remembered : 0};  // a title may well be one column's name
}

std::optional<Heading> HeaderFinder::by_names(std::span<const Row> rows) const {
  if (declared_.empty() && remembered_.empty()) return std::nullopt;
  const Heading first{.known = known_in(rows[0])};
  if (first.known.second == remembered_.size() && first.known.second > 0 &&
      (first.known.first > 0 || declared_.empty())) {
    return first;
  }
  Heading best = first;
  for (size_t row = 1; row < rows.size(); ++row) {
    const auto rank = [&](const Heading& each) { return std::pair(each.known, count_filled(rows[each.row].fields)); };
    const Heading other{.row = row, .known = known_in(rows[row])};
    if (other.is_known() && rank(other) > rank(best)) best = other;
  }
  if (!best.is_known()) return std::nullopt;
  const Row& header = rows[best.row];
  // One name may be a value by chance.
  const auto could_be_header = [&](const Row& row) {
    return count_filled(row.fields) >= count_filled(header.fields) && std::ranges::none_of(row.fields, is_figure);
  };
  const bool is_weak = best.known.first + best.known.second == 1 && !header.follows_gap &&
                       std::ranges::any_of(rows.first(best.row), could_be_header);
  best.is_doubtful = is_weak || may_hold_data(rows, best.row);
  return best.is_doubtful && first.is_known() ? first : best;
}

Heading HeaderFinder::find(std::span<const Row> rows) const {
  if (rows.empty()) return {};
  if (is_first_row_) return {.known = known_in(rows[0])};
  const std::optional<Heading> named = by_names(rows);
  return named ? *named : heading_by_shape(rows);
}

void HeaderFinder::settle(const std::string& file, std::span<const Row> rows, const Heading& heading) const {
  if (rows.empty()) return;
  const Row& header = rows[heading.row];
  if (heading.is_doubtful) {
    throw failed(fmt("{}:{}: this line may be a title, or the header", file, rows[0].line),
                 fmt("if line {} is the header, set the table's `skip` to {}; if this one is, name one of its columns "
                     "in `columns`",
                     header.line, header.line - 1));
  }
  const std::set<std::string> names = names_in(header);
  if (names.size() > 1) memory_[header_key] = join({names.begin(), names.end()}, "\n");
}

}  // namespace granary::sources
