#include "load/operators/history.hpp"

#include "plan/operators/history.hpp"

namespace granary::load {

void store_history(Runner& runner, plan::LoadPlan& plan, const plan::BoundModel& model) {
  if (!plan.history) return;
  const plan::History& history = *plan.history;
  const auto succeeds_by = [&](plan::Retry retry) {
    const sql::Rel stage = plan::retried(plan.stages, history, retry);
    if (stage) runner.supply(history.stage, runner.stored(stage));
    return bool(stage);
  };
  try {
    try {
      runner.stored(history.stored_in);
    } catch (const engine::SqlError& error) {
      if (!error.refused() || history.only || !model.opaque_because.empty()) throw;
      succeeds_by(plan::Retry::ByInstants);
    }
  } catch (const engine::SqlError& error) {
    if (error.refused() || !model.node->model->draws_history()) throw;
    try {
      // Only a dimension can pass over a time at which a key had two rows.
      if (model.layout.has_surrogates() && model.opaque_because.empty() && succeeds_by(plan::Retry::LookupsJoined))
        return;
    } catch (const engine::SqlError&) {  // NOLINT(bugprone-empty-catch): that wasn't it, so the first error stands
    }
    if (history.only) throw;
    runner.stored(plan::retried(plan.stages, history, plan::Retry::PresentRows));  // throws if today's rows fail too
    throw Error(
        Failure::Failed,
        fmt("the query runs on today's rows, but fails on rows as they were in the past: {}", error.what()),
        "mending the source now won't change its history. Make the query accept those rows (try_cast for a "
        "cast, an aggregate in a subquery), or add a check to the source table that quarantines the old version",
        model.node->model->sql.at(0));
  }
}

}  // namespace granary::load
