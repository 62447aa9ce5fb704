#pragma once

#include "plan/table_shape.hpp"
#include "sql/rel.hpp"

namespace granary::plan {

// Whether it follows from the query's shape that no two rows agree on `columns`.
bool is_unique_on(const sql::Rel& query, const Names& columns, const TableShapes& tables);

}  // namespace granary::plan
