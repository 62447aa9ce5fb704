#pragma once

#include "plan/bind/query.hpp"

// For a project whose warehouse is on Trino. Both throw an Error of kind Invalid that points at what Trino can't run.
namespace granary::plan {

void require_translatable(engine::Syntax& syntax, const ParsedQuery& written, const BoundQuery& query,
                          const Shapes& tables);

// An expression over these columns.
void require_translatable(engine::Syntax& syntax, const Text& written, const sql::Expr& value,
                          const sql::Columns& columns);

}  // namespace granary::plan
