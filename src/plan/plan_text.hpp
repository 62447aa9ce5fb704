#pragma once

#include "plan/load_plan.hpp"
#include "sql/statement.hpp"

namespace granary::plan {

// Trees as the SQL of one engine.
struct Dialect {
  std::function<std::string(const sql::Rel&)> query;
  std::function<std::string(const sql::Statement&)> statement;
  std::function<void(const sql::TableName&, const sql::Rel&)> declare;  // a stage, before anything reads it
};

// For people to read: the stages that the plan can need, what its guards decide, and what is written to the table.
std::string text_of(const LoadPlan& plan, const CurrentTable& table, const Dialect& dialect);

}  // namespace granary::plan
