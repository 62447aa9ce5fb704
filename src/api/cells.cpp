#include "api/cells.hpp"

#include "base/json.hpp"

namespace granary::api {

sql::Column text_column(std::string name) {
  return {std::move(name), "VARCHAR"};
}

sql::Column number_column(std::string name) {
  return {std::move(name), "DOUBLE"};
}

engine::Cell null_if_empty(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

std::string to_json(const engine::Cell& cell, const sql::Type& type) {
  if (!cell) return "null";
  if (type.is(sql::Family::Boolean)) return *cell;
  if (!type.is_number() || cell->contains('n')) return json::string(*cell);  // JSON has no nan or inf
  const size_t start = cell->starts_with('-') ? 1 : 0;
  return (*cell)[start] == '.' ? std::string(*cell).insert(start, "0") : *cell;
}

json::Members members_of(const sql::Columns& columns, const engine::Row& row) {
  json::Members members;
  for (size_t i = 0; i < columns.size(); ++i) members.emplace_back(columns[i].name, to_json(row[i], columns[i].type));
  return members;
}

std::string to_json(const sql::Columns& columns, const engine::Row& row) {
  return json::object(members_of(columns, row));
}

std::string to_json(const Table& table) {
  Names objects;
  for (const engine::Row& row : table.rows) objects.push_back(to_json(table.columns, row));
  return json::array(objects);
}

std::string to_grid(const Table& table) {
  Names types;
  Names rows;
  for (const sql::Column& column : table.columns) types.push_back(column.type.name());
  for (const engine::Row& row : table.rows) {
    Names values;
    for (size_t i = 0; i < row.size(); ++i) values.push_back(to_json(row[i], table.columns[i].type));
    rows.push_back(json::array(values));
  }
  return json::object({{"columns", json::strings(sql::names_of(table.columns))},
                       {"types", json::strings(types)},
                       {"rows", json::array(rows)}});
}

std::string text_or_null(const std::string& text) {
  return text.empty() ? "null" : json::string(text);
}

Table fetch(engine::Engine& engine, const sql::Rel& rows) {
  return {engine.describe(rows), engine.query(rows)};
}

}  // namespace granary::api
