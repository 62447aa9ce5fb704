#pragma once

#include "history/job.hpp"
#include "history/store.hpp"

// The changes that a table can go through. Each seals the job, unless it finds nothing to do.
namespace granary::history {

void collect(Job& job, sources::Connector& connector, const CollectOptions& options);
void rejudge(Job& job);
// Under the columns of job.state.
void rewrite(Job& job);
// In place of collect(), for `extract: none`.
void retire(Job& job);
void retry(Job& job);
void purge(Job& job, Instant clock);

// The job's `before` is the table's state in another warehouse.
void copy(Job& job, const format::Records& original, Batch through);

// Only gives job.state its columns.
void preview(Job& job, sources::Connector& connector, bool with_values);

bool is_rejudge_due(const Settings& settings, const TableState& state);

}  // namespace granary::history
