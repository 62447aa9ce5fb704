#pragma once

#include "plan/bind/syntax_tree.hpp"
#include "plan/calendar/calendar.hpp"

// What the compiler does to a tree of its own, done to the syntax tree of a query that it doesn't analyse.
namespace granary::plan {

bool is_aggregate_call(const Json& node);

// As settle_ties(). Throws an Error of kind Invalid where the order can't be made whole.
void settle_ties_in_syntax(engine::Syntax& syntax, Json& statement, const Origin& origin, const engine::Shapes& tables);

// As CalendarRewriter. Returns the kinds of `columns`, which are the result's. Throws an Error of kind Invalid where
// what a time stands for can't be derived.
TimeKinds put_syntax_in_calendar(engine::Syntax& syntax, Json& statement, const Origin& origin,
                                 const engine::Shapes& tables, const Zoning& zoning, const sql::Columns& columns);

}  // namespace granary::plan
