#include "load/kinds/fact.hpp"

#include <utility>

#include "load/kinds/accumulating.hpp"
#include "load/kinds/date_dimension.hpp"
#include "load/kinds/keep.hpp"
#include "load/kinds/periodic.hpp"
#include "load/operators/surrogates.hpp"
#include "plan/periods.hpp"

namespace granary::load {
namespace {

using sql::Rel;

Outcome refresh_rows(engine::ScratchSpace& scratch, const plan::BoundModel& model, Inputs inputs, Draft& draft,
                     const Merge& merge) {
  const std::string opening = first_collect(scratch, model, inputs);
  if (std::exchange(draft.tally.first_collect, opening) != opening && inputs.full_because.empty())
    inputs.full_because = "the history of its sources now starts at another time";
  return refresh(scratch, model, inputs, draft,
                 [&](plan::Evaluator& evaluator, const plan::Restriction* only, Draft& next) {
                   const Rel rows = model.milestones.empty() ? wanted_rows(evaluator, model, only)
                                                             : with_milestones(evaluator, model, only, opening);
                   return merge(rows, replaced_rows(next, only), next);
                 });
}

// The rows that need new keys for the role. Null if there can be none.
Rel to_rekey(const Draft& draft, const plan::Role& role, const Draft* dimension) {
  if (dimension != nullptr && role.is_computed()) return {};
  Rel rows = displaced_rows(draft.rows(), draft.layout, role,
                            dimension == nullptr ? Displaced{.all = true} : dimension->displaced);
  if (!rows || !draft.layout.has_surrogates()) return rows;
  // A dimension's own columns don't tell its history, so until it loads it only gives up keys that are gone.
  rows = draft.rows().filter(sql::infix(sql::col(role.column()), "<>", sql::integer(unknown_key)));
  if (dimension == nullptr) return rows;
  const Rel keys = dimension->rows().select(dimension->layout.key).renamed({role.column()});
  return sql::matching(sql::JoinKind::Anti, rows, keys, {role.column()});
}

}  // namespace

ClockEffect clock_effect(const project::Model& model, const plan::Tally& tally, const plan::Clock& clock) {
  const Instant period = model.periodic ? plan::period_holding(model.periodic->every, clock.local) : tally.last_period;
  const Instant kept_from = model.keep ? clock.utc - *model.keep : tally.kept_from;
  if (period < tally.last_period) return {"the clock has gone back to an earlier period", true};
  if (kept_from < tally.kept_from) return {"the clock has gone back, and `keep` with it", true};
  if (period > tally.last_period) return {"a new period has begun"};
  return {model.keep && tally.oldest < kept_from ? "rows have grown older than `keep`" : ""};
}

Outcome load_fact(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Inputs& inputs, Draft& draft,
                  const DimensionOf& dimension_of) {
  const plan::Layout& layout = model.layout;
  bool is_whole = false;
  const Merge merge = [&](const Rel& computed, const Rel& replaced, Draft& into) {
    is_whole = !replaced;
    Rel rows = kept(model, inputs.clock, computed);
    const engine::Scratch few = replaced ? scratch.stash("facts", rows) : engine::Scratch{};
    if (replaced) rows = few.rows;
    for (const plan::Role& role : layout.roles) rows = with_role_key(scratch, rows, layout, role, dimension_of, few);
    return merge_rows(scratch, model, rows, replaced, into,
                      [&](const Rel& stored) { infer_missing(scratch, stored, layout, layout.roles, dimension_of); });
  };
  Draft next = draft;
  Outcome outcome = model.node->model->periodic ? refresh_periods(scratch, model, inputs, next, merge)
                                                : refresh_rows(scratch, model, inputs, next, merge);
  outcome.reached |= expire(scratch, model, inputs.clock, next, is_whole);
  if (outcome.reached) track_years(scratch, next, is_whole);
  draft = std::move(next);
  return outcome;
}

std::string rekey(engine::ScratchSpace& scratch, Draft& draft, const DimensionOf& dimension_of) {
  std::string fault;
  for (const plan::Role& role : draft.layout.roles) {
    const Draft* dimension = dimension_of(role.dimension);
    if (dimension != nullptr && dimension->layout.kind != role.kind) dimension = nullptr;
    const Rel displaced = to_rekey(draft, role, dimension);
    if (!displaced) continue;
    const engine::Scratch old_rows = scratch.stash("displaced", displaced);
    if (old_rows.count == 0) continue;
    Rel new_rows;
    try {
      if (dimension == nullptr) throw failed(fmt("{} is no longer a dimension of that kind", role.dimension.text()));
      new_rows =
          scratch.stash("rekeyed", with_role_key(scratch, old_rows.rows, draft.layout, role, dimension_of, old_rows))
              .rows;
      infer_missing(scratch, new_rows, draft.layout, {role}, dimension_of);
    } catch (const Error& error) {
      fault = fmt("rows have the unknown member for '{}' until this table next loads: {}", role.name, error.what());
      scratch.warn(fault);
      new_rows = old_rows.rows.with({{role.column(), stored_unknown_key()}});
      draft.tally.years.erase(role.column());
    }
    draft.replace(scratch, old_rows.rows, new_rows);
  }
  return fault;
}

}  // namespace granary::load
