#include "sources/files/header.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "base/encoding.hpp"

namespace granary::sources {
namespace {

constexpr size_t rows_that_show_a_title = 30;

bool has_known_name(std::span<const Value> header, const project::SourceTable& table) {
  std::set<std::string> known;
  for (const Text& name : table.key) known.insert(folded(name.value));
  for (const project::ColumnSetting& column : table.columns) {
    known.insert(folded(column.name.value));
    for (const Text& name : column.from) known.insert(folded(name.value));
  }
  return std::ranges::any_of(header, [&](const Value& name) { return known.contains(folded(name.text)); });
}

}  // namespace

bool is_blank(const Value& field) {
  return trim(field.text).empty();
}

std::vector<SourceColumn> header_columns(std::span<const Value> header) {
  std::set<std::string> written;
  for (const Value& field : header) written.insert(folded(field.text));
  std::set<std::string> given;
  std::map<std::string, int> last_numbers;
  std::vector<SourceColumn> columns;
  for (const Value& field : header) {
    const bool unnamed = unpadded(field.text).empty();
    const std::string stem = unnamed ? fmt("column_{}", columns.size() + 1) : std::string(unpadded(field.text));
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

bool repeats_header(std::span<const Value> row, std::span<const Value> header) {
  const auto is_same = [](const Value& field, const Value& name) { return field.text == name.text; };
  // A lone value may well be its column's name.
  return std::ranges::equal(row, header, is_same) && std::ranges::count_if(header, std::not_fn(is_blank)) > 1;
}

TitleCheck::TitleCheck(std::string file, int64_t line, std::span<const Value> header, const project::SourceTable& table)
    : file_(std::move(file)), header_(shape_of(line, header)), is_settled_(has_known_name(header, table)) {}

TitleCheck::Shape TitleCheck::shape_of(int64_t line, std::span<const Value> fields) {
  Shape shape{line};
  for (size_t i = 0; i < fields.size(); ++i) {
    const std::string_view text = trim(fields[i].text);
    if (text.empty()) continue;
    ++shape.filled;
    shape.reach = i + 1;
    shape.has_figures = shape.has_figures || std::string_view("-0123456789").contains(text.front());
  }
  return shape;
}

// Values under a gap between names only show a column that has none.
bool TitleCheck::is_wider(const Shape& row) const {
  return row.filled > header_.filled && (row.reach > header_.reach || header_.filled == 1);
}

void TitleCheck::observe(int64_t line, std::span<const Value> row) {
  if (is_settled_) return;
  rows_.push_back(shape_of(line, row));
  if (rows_.size() == rows_that_show_a_title) finish();
}

void TitleCheck::finish() {
  if (std::exchange(is_settled_, true) || rows_.empty()) return;
  const auto likeness_to_header = [&](const Shape& row) {
    return std::tuple(is_wider(row), row.has_figures ? 0 : row.filled);
  };
  const auto rival = std::ranges::max_element(rows_, {}, likeness_to_header);
  const std::span<const Shape> table(rival, rows_.end());
  const auto wide = std::ranges::count_if(table, [&](const Shape& row) { return is_wider(row); });
  if (wide * 2 <= std::ssize(table) || (wide == 1 && rows_.size() > 1)) return;
  // Otherwise it may as well be a header that lacks a name, over rows that each have a field too many.
  const bool heads_figures = !rival->has_figures && std::ranges::any_of(table, &Shape::has_figures);
  const bool is_lone_name = header_.filled == 1 && (header_.reach == 1 || rival->filled > 2);
  const bool stands_over_table = is_lone_name && (wide > 1 || !rival->has_figures);
  if (!heads_figures && !stands_over_table) return;
  throw failed(fmt("{}:{}: this line looks like a title, not the header", file_, header_.line),
               fmt("if line {} is the header, set the table's `skip` to {}; if this one is, name one of its columns in "
                   "`columns`",
                   rival->line, rival->line - 1));
}

}  // namespace granary::sources
