#pragma once

#include "sql/print.hpp"

namespace granary::sql {

// Prints a series of statements for people to read. This one writes DuckDB's SQL.
class Script {
 public:
  virtual ~Script() = default;

  // A table that the statements read, but don't create.
  virtual void declare(const TableName& /*table*/, const Columns& /*columns*/) {}

  virtual std::string print(const Rel& rel) { return to_duckdb(rel); }
  virtual std::string print(const Statement& statement) { return to_duckdb(statement); }
};

}  // namespace granary::sql
