#pragma once

#include "sql/statement.hpp"

// Trees as DuckDB's SQL. All quoting is here.
namespace granary::sql {

// A table that is created in it is its connection's own.
constexpr std::string_view temporary_catalog = "temp";

std::string quote_name(std::string_view name);
std::string quote_text(std::string_view value);

std::string to_duckdb(const TableName& table);
std::string to_duckdb(const Rel& rel);
std::string to_duckdb(const Statement& statement);

// With its columns unqualified.
std::string to_duckdb(const Expr& expr);

}  // namespace granary::sql
