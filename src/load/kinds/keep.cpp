#include "load/kinds/keep.hpp"

#include <algorithm>

#include "load/operators/row_time.hpp"

namespace granary::load {
namespace {

using sql::Expr;
using sql::Rel;

Expr is_older(const plan::BoundModel& model, Instant bound) {
  return sql::infix(row_time(model.layout, model.time), "<", sql::instant(bound));
}

Instant oldest_in(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Rel& rows) {
  const engine::Cell oldest = scratch.summary(rows, {sql::aggregate("min", {row_time(model.layout, model.time)})})[0];
  return parse_instant(oldest.value_or("")).value_or(Instant::max());
}

}  // namespace

Rel kept(const plan::BoundModel& model, const plan::Clock& clock, const Rel& rows) {
  const std::optional<Duration>& keep = model.node->model->keep;
  return keep ? rows.filter(sql::negate(sql::is_true(is_older(model, clock.utc - *keep)))) : rows;
}

bool expire(engine::ScratchSpace& scratch, const plan::BoundModel& model, const plan::Clock& clock, Draft& draft,
            bool afresh) {
  const std::optional<Duration>& keep = model.node->model->keep;
  if (!keep) return false;
  plan::Tally& tally = draft.tally;
  tally.kept_from = clock.utc - *keep;
  const bool is_due = !afresh && tally.oldest < tally.kept_from;
  if (is_due) {
    const Expr candidates = may_be_before(model.layout, model.time, tally.kept_from);
    const Rel rows = candidates ? draft.rows().filter(candidates) : draft.rows();
    draft.replace(scratch, rows.filter(is_older(model, tally.kept_from)), sql::no_rows(model.layout.columns));
  }
  if (is_due || afresh) {
    tally.oldest = oldest_in(scratch, model, draft.rows());
  } else if (const Rel changes = draft.feed().changes) {
    tally.oldest = std::min(tally.oldest, oldest_in(scratch, model, changes));
  }
  return is_due;
}

}  // namespace granary::load
