#include "compile/tables/keep.hpp"

#include <algorithm>

#include "compile/tables/row_time.hpp"

namespace granary::compile {
namespace {

using sql::Expr;
using sql::Rel;

Expr is_older(const BoundModel& model, Instant bound) {
  return sql::infix(row_time(model.layout, model.time), "<", sql::instant(bound));
}

Instant oldest_in(Workbench& bench, const BoundModel& model, const Rel& rows) {
  const engine::Cell oldest = bench.summary(rows, {sql::aggregate("min", {row_time(model.layout, model.time)})})[0];
  return parse_instant(oldest.value_or("")).value_or(Instant::max());
}

}  // namespace

Rel kept(const BoundModel& model, const Clock& clock, const Rel& rows) {
  const std::optional<Duration>& keep = model.node->model->keep;
  return keep ? rows.filter(sql::negate(sql::is_true(is_older(model, clock.utc - *keep)))) : rows;
}

bool expire(Workbench& bench, const BoundModel& model, const Clock& clock, Draft& draft, bool afresh) {
  const std::optional<Duration>& keep = model.node->model->keep;
  if (!keep) return false;
  Tally& tally = draft.tally;
  tally.kept_from = clock.utc - *keep;
  const bool is_due = !afresh && tally.oldest < tally.kept_from;
  if (is_due) {
    const Expr candidates = may_be_before(model.layout, model.time, tally.kept_from);
    const Rel rows = candidates ? draft.rows().filter(candidates) : draft.rows();
    draft.replace(bench, rows.filter(is_older(model, tally.kept_from)), sql::no_rows(model.layout.columns));
  }
  if (is_due || afresh) {
    tally.oldest = oldest_in(bench, model, draft.rows());
  } else if (const Rel changes = draft.feed().changes) {
    tally.oldest = std::min(tally.oldest, oldest_in(bench, model, changes));
  }
  return is_due;
}

}  // namespace granary::compile
