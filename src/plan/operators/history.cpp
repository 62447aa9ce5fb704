#include "plan/operators/history.hpp"

#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::Expr;
using sql::Rel;

// The scalar subqueries of the select list as joins. One that finds two rows then gives its key two rows, which a
// dimension can pass over, and no longer fails the whole query.
Rel with_lookups_joined(Stages& stages, const Rel& query) {
  if (query->kind != sql::RelKind::Project) return query;
  Rel input = with_lookups_joined(stages, query->inputs[0]);
  const sql::ExprMap joined = [&](const Expr& expr) {
    const Expr mapped = sql::map_operands(expr, joined);
    if (mapped->kind != sql::ExprKind::Scalar) return mapped;
    const Rel found = Rel(mapped->subquery).renamed({stages.fresh("found")});
    input = input.join(sql::JoinKind::Left, found, sql::boolean(true));
    return sql::col(found.columns().front());
  };
  const Rel op = sql::map_expressions(query, joined);
  return sql::with_inputs(op, {input});
}

}  // namespace

Rel add_history(LoadPlan& plan, Evaluator& evaluator, const BoundModel& model, const Rel& query, const KeyScope& scope,
                StageKind kind) {
  History history{evaluator.feeds(), evaluator.periods(), query, scope.only};
  history.stage = model.opaque_because.empty() ? plan.stages.add("timeline", kind, scope.rows_of(evaluator, query))
                                               : evaluator.resolve_by_instants(query);
  history.stored_in = history.stage;
  return plan.history.emplace(std::move(history)).stage;
}

Rel retried(Stages& stages, const History& history, Retry retry) {
  Evaluator evaluator(stages, history.feeds, Evaluator::Over::Histories, history.periods);
  if (retry == Retry::ByInstants) return evaluator.resolve_by_instants(history.query);
  if (retry == Retry::PresentRows) return stages.store("present", evaluator.latest(history.query));
  const Rel lenient = with_lookups_joined(stages, history.query);
  if (lenient.node() == history.query.node()) return {};
  return stages.store("timeline", KeyScope{history.only}.rows_of(evaluator, lenient));
}

}  // namespace granary::plan
