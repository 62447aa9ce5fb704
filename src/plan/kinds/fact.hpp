#pragma once

#include "plan/kinds/kind.hpp"

// A fact of transactions, or a periodic or accumulating snapshot.
namespace granary::plan {

// Ends the plan of a fact with the rows of its query, which take the place of `old_rows`, or of all if that is null.
void merge_facts(LoadPlan& plan, const LoadRequest& request, const sql::Rel& old_rows, const sql::Rel& new_rows);

// Whether a row's time is before the bound.
sql::Expr is_older(const BoundModel& fact, Instant bound);

const Kind& fact_kind();

}  // namespace granary::plan
