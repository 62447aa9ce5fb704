#pragma once

#include "base/json.hpp"
#include "engine/engine.hpp"

// Values and rows as JSON. Numbers keep every digit.
namespace granary::api {

// A small result, held whole.
struct Table {
  sql::Columns columns;
  engine::Rows rows;
};

sql::Column text_column(std::string name);
sql::Column number_column(std::string name);
engine::Cell null_if_empty(const std::string& text);

std::string to_json(const engine::Cell& cell, const sql::Type& type);

// An object, and its members.
std::string to_json(const sql::Columns& columns, const engine::Row& row);
json::Members members_of(const sql::Columns& columns, const engine::Row& row);

// A list with an object for each row.
std::string to_json(const Table& table);

// {"columns": [names], "types": [types], "rows": [[values]]}, in which names may repeat.
std::string to_grid(const Table& table);

// A string, or null for an empty one.
std::string text_or_null(const std::string& text);

Table fetch(engine::Engine& engine, const sql::Rel& rows);

}  // namespace granary::api
