#pragma once

#include <compare>
#include <string>
#include <vector>

#include "sql/type.hpp"

namespace granary::sql {

struct TableName {
  std::string schema;
  std::string name;
  std::string catalog;  // empty for the warehouse itself

  // "dw.dim_customer": for people, not for SQL.
  std::string text() const { return schema + "." + name; }

  auto operator<=>(const TableName&) const = default;
};

struct Column {
  std::string name;
  Type type;

  bool operator==(const Column&) const = default;
};

using Columns = std::vector<Column>;

Names names_of(const Columns& columns);

// Without regard to case. Null if there is none.
const Column* find_column(const Columns& columns, std::string_view name);

}  // namespace granary::sql
