#pragma once

#include <map>

#include "sql/rel.hpp"

namespace granary::plan {

// Of a column with an expression that has none.
struct ConstantTest {
  std::string column;
  std::string op;  // "=", ">=" or "<="; a strict one is widened
  sql::Expr constant;
};

// It holds if any of its tests does.
using ScanFilter = std::vector<ConstantTest>;

// For each table, filters that a row must pass to have any effect on the result.
std::map<sql::TableName, std::vector<ScanFilter>> scan_filters(const sql::Rel& rel);

}  // namespace granary::plan
