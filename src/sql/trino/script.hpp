#pragma once

#include "sql/statement.hpp"
#include "sql/trino/print.hpp"

namespace granary::sql::trino {

// Statements as Trino's SQL over plain tables, for people to read. It learns the tables that they create.
class Script {
 public:
  explicit Script(Oracle oracle) : oracle_(std::move(oracle)) {}

  void declare(const TableName& table, Columns columns) { tables_[table] = std::move(columns); }

  std::string print(const Rel& rel);
  std::string print(const Statement& statement);

 private:
  Printer printer();
  std::string change(const TableName& table, const Rel& matches, const Expr& condition, const Fields& assignments);

  Oracle oracle_;
  std::map<TableName, Columns> tables_;
};

}  // namespace granary::sql::trino
