#include "load/kinds/dimension.hpp"

#include "load/kinds/date_dimension.hpp"
#include "load/kinds/snowflake.hpp"
#include "load/kinds/versions.hpp"
#include "load/operators/history.hpp"
#include "load/operators/surrogates.hpp"

namespace granary::load {
namespace {

using sql::col;
using sql::Expr;
using sql::JoinKind;
using sql::Rel;

class DimensionLoad {
 public:
  DimensionLoad(engine::ScratchSpace& scratch, const plan::BoundModel& model, Draft& draft)
      : scratch_(scratch), model_(model), next_(model.layout), draft_(draft) {}

  int64_t some(const Rel& timeline, const plan::Restriction& only) {
    const Rel versions = versions_of(scratch_, model_, timeline, false);
    const Rel held = scratch_.stash("held", plan::picked(members(), only)).rows;
    const engine::Scratch stored = scratch_.stash("rows", numbered(versions, held, Inferred::Keep));
    inspect(held, stored.rows);
    draft_.replace(scratch_, held, stored.rows);
    return stored.count;
  }

  int64_t all(const Rel& timeline, Inferred inferred) {
    const Rel versions = versions_of(scratch_, model_, timeline, true);
    const Rel held = carry_keys_over(draft_, next_) ? members() : Rel{};
    const Rel unknown =
        placeholders(next_, {}).with({{next_.key.front(), stored_unknown_key()}}).select(sql::names_of(next_.columns));
    const engine::Scratch staged =
        draft_.stage(scratch_, next_, sql::union_all({unknown, numbered(versions, held, inferred)}));
    inspect(held, staged.rows);
    draft_.replace_all(scratch_, next_, staged);
    return staged.count;
  }

 private:
  Rel members() const { return without_unknown(draft_.layout, draft_.rows()); }

  Rel numbered(Rel versions, const Rel& held, Inferred inferred) {
    if (held && inferred == Inferred::Keep && draft_.tally.has_inferred) {
      versions = scratch_.stash("versions", versions).rows;
      const Rel keys = members_as(draft_, next_, held.filter(col(is_inferred)));
      const Rel still_unknown = sql::matching(JoinKind::Anti, keys.distinct(), versions, next_.natural_key);
      versions = sql::union_all({versions, placeholders(next_, still_unknown).select(versions.columns())});
    }
    return with_surrogates(draft_, next_, versions, held);
  }

  void inspect(const Rel& held, const Rel& stored) {
    enforce_checks(scratch_, model_, without_unknown(next_, stored).filter(sql::negate(col(is_inferred))),
                   sql::any_of({sql::negate(col(is_current)), col(is_deleted)}));
    count_surrogates(scratch_, draft_, next_, stored);
    if (held) find_displaced(held, stored);
  }

  // A version is displaced from where it now ends or, if it is gone, from its start.
  void find_displaced(const Rel& held, const Rel& stored) {
    const plan::Layout& old = draft_.layout;
    const Expr key = col(old.key.front());
    const Expr new_end = col("_new." + valid_to);
    const Rel ends = stored.select({next_.key.front(), valid_to}).prefixed("_new.");
    const engine::Scratch lost = scratch_.stash(
        "displaced", held.select(concat(old.natural_key, {old.key.front(), valid_from, valid_to}))
                         .join(JoinKind::Left, ends, sql::eq(key, col("_new." + next_.key.front())))
                         .filter(sql::any_of({sql::is_null(new_end), sql::infix(new_end, "<", col(valid_to))})));
    if (lost.count == 0) return;
    scratch_.release(lost.rows);
    const Expr since = sql::coalesce({new_end, col(valid_from)});
    draft_.displaced.versions = lost.rows.project({{displaced_key, key}, {displaced_since, since}});
    const engine::Row summary =
        scratch_.summary(lost.rows, {sql::aggregate("min", {since}), sql::count_rows(sql::is_null(new_end)),
                                     sql::count_rows(sql::eq(since, first_valid_from()))});
    if (engine::to_integer(summary[2]) == 0) draft_.displaced.earliest = parse_instant(summary[0].value_or(""));
    if (engine::to_integer(summary[1]) == 0) return;
    draft_.retired = retired_keys(draft_.table(), old, lost.rows.filter(sql::is_null(new_end)));
    draft_.tally.has_retired_keys = true;
  }

  engine::ScratchSpace& scratch_;
  const plan::BoundModel& model_;
  const plan::Layout& next_;
  Draft& draft_;
};

}  // namespace

Outcome load_dimension(engine::ScratchSpace& scratch, const plan::BoundModel& declared, Inputs inputs, Draft& draft,
                       Inferred inferred, const DimensionOf& dimension_of) {
  const plan::BoundModel model = with_parents(declared, inputs.feeds, dimension_of);
  return refresh(scratch, model, inputs, draft,
                 [&](plan::Evaluator& evaluator, const plan::Restriction* only, Draft& next) {
                   const Rel timeline = query_history(evaluator, model, only);
                   infer_missing(scratch, timeline, model.layout, model.layout.roles, dimension_of);
                   DimensionLoad load(scratch, model, next);
                   const int64_t count = only != nullptr ? load.some(timeline, *only) : load.all(timeline, inferred);
                   track_years(scratch, next, only == nullptr);
                   return count;
                 });
}

Rel infer_members(engine::ScratchSpace& scratch, Draft& dimension, const Rel& keys) {
  const plan::Layout& layout = dimension.layout;
  const auto inferred = [&] { return dimension.rows().filter(col(is_inferred)); };
  // Another role may have just inferred some of them.
  const Rel fresh = sql::matching(JoinKind::Anti, keys, inferred(), layout.natural_key);
  const Rel rows = scratch.stash("inferred", with_surrogates(dimension, layout, placeholders(layout, fresh), {})).rows;
  count_surrogates(scratch, dimension, layout, rows);
  dimension.replace(scratch, {}, rows);
  dimension.tally.has_inferred = true;
  return inferred();
}

}  // namespace granary::load
