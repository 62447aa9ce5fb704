#pragma once

#include "sql/script.hpp"
#include "sql/trino/print.hpp"

namespace granary::sql::trino {

// Statements as Trino's SQL over plain tables, for people to read. It learns the tables that they create.
class Script final : public sql::Script {
 public:
  explicit Script(Oracle oracle) : oracle_(std::move(oracle)) {}

  void declare(const TableName& table, const Columns& columns) override { tables_[table] = columns; }

  std::string print(const Rel& rel) override;
  std::string print(const Statement& statement) override;

 private:
  Printer printer();
  std::string change(const TableName& table, const Rel& matches, const Expr& condition, const Fields& assignments);

  Oracle oracle_;
  std::map<TableName, Columns> tables_;
};

}  // namespace granary::sql::trino
