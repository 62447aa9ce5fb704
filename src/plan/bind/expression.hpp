#pragma once

#include <functional>

#include "plan/bind/parsed_query.hpp"
#include "sql/expr.hpp"

namespace granary::plan {

// Binds an expression that a user wrote over the columns of one row: a check, `changed_at`, `delete_when`. A text
// that is just the name of a column needs no quotes. Throws an Error of kind Invalid, with its position, for bad
// syntax, an unknown column, a subquery, an aggregate, the clock or random(). Types are left to the engine.
sql::Expr bind_expression(engine::Syntax& syntax, const Text& expression, const Names& columns);

// The same for an expression whose names may be dotted paths of any length, and which may read the clock. `column_for`
// gives the column that stands for a path.
sql::Expr bind_paths(engine::Syntax& syntax, const Text& expression, const Clock& clock,
                     const std::function<std::string(const Names&)>& column_for);

// The names that it may use as columns, as written. With no columns to hand, it finds all else that
// bind_expression() does; a text that is no expression but could be a column's name is returned whole.
Names names_in_expression(engine::Syntax& syntax, const Text& expression);

}  // namespace granary::plan
