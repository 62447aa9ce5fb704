#include "sources/files/header.hpp"

#include <set>

namespace granary::sources {

bool is_blank(const Value& field) {
  return trim(field.text).empty();
}

std::vector<SourceColumn> header_columns(std::span<const Value> header) {
  std::set<std::string> written;
  for (const Value& field : header) written.insert(folded(field.text));
  std::set<std::string> given;
  std::vector<SourceColumn> columns;
  for (const Value& field : header) {
    const bool unnamed = is_blank(field);
    const std::string stem = unnamed ? fmt("column_{}", columns.size() + 1) : std::string(trim(field.text));
    std::string name = stem;
    for (int n = 2; given.contains(folded(name)) || ((unnamed || n > 2) && written.contains(folded(name))); ++n) {
      name = fmt("{}_{}", stem, n);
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

Error title_error(const std::string& file, int64_t line) {
  return failed(fmt("{}:{}: this line looks like a title, not the header", file, line),
                "set the table's `skip` to the number of lines above the header");
}

}  // namespace granary::sources
