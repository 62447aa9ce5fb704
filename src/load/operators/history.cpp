#include "load/operators/history.hpp"

#include "sql/walk.hpp"

namespace granary::load {
namespace {

using sql::Expr;
using sql::Rel;

// The scalar subqueries of the select list as joins. One that finds two rows then gives its key two rows, which a
// dimension can pass over, and no longer fails the whole query.
Rel with_lookups_joined(engine::ScratchSpace& scratch, const Rel& query) {
  if (query->kind != sql::RelKind::Project) return query;
  Rel input = with_lookups_joined(scratch, query->inputs[0]);
  const sql::ExprMap joined = [&](const Expr& expr) {
    const Expr mapped = sql::map_operands(expr, joined);
    if (mapped->kind != sql::ExprKind::Scalar) return mapped;
    const Rel found = Rel(mapped->subquery).renamed({scratch.fresh("found")});
    input = input.join(sql::JoinKind::Left, found, sql::boolean(true));
    return sql::col(found.columns().front());
  };
  const Rel op = sql::map_expressions(query, joined);
  return sql::with_inputs(op, {input});
}

Rel stored_history(plan::Evaluator& evaluator, const plan::BoundModel& model, const Rel& query,
                   const plan::Restriction* only) {
  engine::ScratchSpace& scratch = evaluator.scratch();
  if (!model.opaque_because.empty()) return evaluator.resolve_by_instants(query);
  try {
    return scratch
        .stash("timeline", evaluator.resolve(only != nullptr ? plan::restrict(evaluator, query, *only) : query))
        .rows;
  } catch (const engine::SqlError& error) {
    // The rewrite can put a correlated subquery where the engine takes none.
    if (!error.refused() || only != nullptr) throw;
    return evaluator.resolve_by_instants(query);
  }
}

}  // namespace

Rel query_history(plan::Evaluator& evaluator, const plan::BoundModel& model, const plan::Restriction* only) {
  try {
    return stored_history(evaluator, model, model.rows, only);
  } catch (const engine::SqlError& error) {
    if (error.refused() || !model.node->model->draws_history()) throw;
    const Rel lenient = with_lookups_joined(evaluator.scratch(), model.rows);
    if (model.node->is(project::ModelKind::Dimension) && lenient.node() != model.rows.node()) {
      try {
        return stored_history(evaluator, model, lenient, only);
      } catch (const engine::SqlError&) {  // NOLINT(bugprone-empty-catch): that wasn't it, so the first error stands
      }
    }
    if (only != nullptr) throw;
    evaluator.scratch().stash("present", evaluator.latest(model.rows));  // throws if today's rows fail too
    throw Error(
        Failure::Failed,
        fmt("the query runs on today's rows, but fails on rows as they were in the past: {}", error.what()),
        "mending the source now won't change its history. Make the query accept those rows (try_cast for a "
        "cast, an aggregate in a subquery), or add a check to the source table that quarantines the old version",
        model.node->model->sql.at(0));
  }
}

}  // namespace granary::load
