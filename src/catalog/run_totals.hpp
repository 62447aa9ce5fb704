#pragma once

#include "base/step.hpp"
#include "format/migrations.hpp"

// What bounds the log of runs. It keeps the recent runs, and further back those that failed and the last of each step
// and each command. The rest are folded into totals over spans of time, which grow longer with age.
namespace granary::catalog {

inline const Names row_counts{"rows_read", "inserted", "updated", "deleted", "quarantined"};

bool is_folding_due(int64_t run);

// Writes, in a commit of its own. Other runs may be logged meanwhile.
void fold_runs(engine::Engine& engine, int64_t last_run, Instant clock);

// Of meta.steps.
sql::Expr is_failure();

// In the form of meta.run_totals, with a span of 0: a row for each of these runs, or for each of their `steps`.
sql::Rel totals_by_run(const sql::Rel& runs, const sql::Rel& steps);
sql::Rel totals_by_step(const sql::Rel& runs, const sql::Rel& steps);

// The aggregates that add such rows up, under their own names.
sql::Fields sums_of_totals();

// The clock of the run that collected a batch, however long ago.
std::optional<Instant> clock_of_batch(engine::Engine& engine, const format::Records& records, Batch batch);

}  // namespace granary::catalog
