#pragma once

#include "plan/operators/scope.hpp"

namespace granary::plan {

// Gives the plan a stage with the timeline of `query`, which is the model's or made from it, and returns that.
sql::Rel add_history(LoadPlan& plan, Evaluator& evaluator, const BoundModel& model, const sql::Rel& query,
                     const KeyScope& scope, StageKind kind = StageKind::Stored);

// What to try when that stage fails.
enum class Retry : uint8_t {
  ByInstants,     // one run of the query for each instant: the rewrite can put a subquery where the engine takes none
  LookupsJoined,  // so that a scalar subquery that once found two rows gives its key two rows
  PresentRows,    // only to learn whether they fail too
};

// Null if it would be no different.
sql::Rel retried(Stages& stages, const History& history, Retry retry);

}  // namespace granary::plan
