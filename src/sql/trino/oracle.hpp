#pragma once

#include <functional>
#include <map>

#include "sql/rel.hpp"
#include "sql/trino/types.hpp"

namespace granary::sql::trino {

// DuckDB's word on what an expression means: its type and, for a constant, its value. For one thread at a time.
class Oracle {
 public:
  using Value = std::optional<std::string>;

  // Both take a SELECT, and throw an Error if DuckDB does. `evaluate` gives its one value as text.
  Oracle(std::function<Columns(const std::string&)> describe, std::function<Value(const std::string&)> evaluate)
      : describe_(std::move(describe)), evaluate_(std::move(evaluate)) {}

  // Of rows that read no table.
  std::vector<Type> types_of(const Rel& rows);

  Type type_of(const Expr& expr, const Columns& columns = {});

  // Its portable text.
  Value value_of(const Expr& constant, const Type& type);

 private:
  std::function<Columns(const std::string&)> describe_;
  std::function<Value(const std::string&)> evaluate_;
  std::map<std::string, std::vector<Type>> types_;
  std::map<std::string, Value> values_;
};

}  // namespace granary::sql::trino
