#pragma once

#include "engine/dialect.hpp"
#include "plan/bind/query.hpp"

// Both throw an Error of kind Invalid that points at what the warehouse's engine can't run.
namespace granary::plan {

void require_translatable(const engine::Dialect& dialect, engine::Syntax& syntax, const ParsedQuery& written,
                          const BoundQuery& query, const Shapes& tables);

// An expression over these columns.
void require_translatable(const engine::Dialect& dialect, engine::Syntax& syntax, const Text& written,
                          const sql::Expr& value, const sql::Columns& columns);

}  // namespace granary::plan
