#include "load/kinds/keep.hpp"

#include <algorithm>

#include "plan/kinds/fact.hpp"
#include "plan/operators/row_time.hpp"

namespace granary::load {
namespace {

using sql::Expr;
using sql::Rel;

Instant oldest_in(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Rel& rows) {
  const engine::Cell oldest =
      scratch.summary(rows, {sql::aggregate("min", {plan::row_time(model.layout, model.time)})})[0];
  return parse_instant(oldest.value_or("")).value_or(Instant::max());
}

}  // namespace

bool expire(engine::ScratchSpace& scratch, const plan::BoundModel& model, const plan::Clock& clock, Draft& draft,
            bool afresh) {
  const std::optional<Duration>& keep = model.node->model->keep;
  if (!keep) return false;
  plan::Tally& tally = draft.tally;
  tally.kept_from = clock.utc - *keep;
  const bool is_due = !afresh && tally.oldest < tally.kept_from;
  if (is_due) {
    const Expr candidates = plan::may_be_before(model.layout, model.time, tally.kept_from);
    const Rel rows = candidates ? draft.rows().filter(candidates) : draft.rows();
    draft.replace(scratch, rows.filter(plan::is_older(model, tally.kept_from)), sql::no_rows(model.layout.columns));
  }
  if (is_due || afresh) {
    tally.oldest = oldest_in(scratch, model, draft.rows());
  } else if (const Rel changes = draft.feed().changes) {
    tally.oldest = std::min(tally.oldest, oldest_in(scratch, model, changes));
  }
  return is_due;
}

}  // namespace granary::load
