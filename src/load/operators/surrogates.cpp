#include "load/operators/surrogates.hpp"

#include <algorithm>

#include "format/tables.hpp"
#include "plan/kinds/dimension.hpp"
#include "plan/operators/versions.hpp"

namespace granary::load {

using sql::col;
using sql::Expr;
using sql::Rel;

void carry_keys_over(Draft& draft, const plan::Layout& next) {
  const plan::Layout& old = draft.layout;
  const bool is_same = plan::has_same_members(old, next);
  if (!is_same && draft.tally.has_retired_keys) {
    draft.forgets_retired = true;
    draft.tally.has_retired_keys = false;
  }
  const auto has_same_type = [&](const std::string& column) { return old.type_of(column) == next.type_of(column); };
  // Under another type, a fact's value may find another member, or none.
  draft.displaced.all = !is_same || !draft.exists() || !std::ranges::all_of(next.natural_key, has_same_type);
}

void count_surrogates(engine::ScratchSpace& scratch, Draft& draft, const plan::Layout& next, const Rel& all_rows) {
  const engine::Row highest = scratch.summary(all_rows, {sql::aggregate("max", {col(next.key.front())})});
  draft.tally.last_surrogate = std::max(draft.tally.last_surrogate, engine::to_integer(highest[0]));
}

void note_displaced(engine::ScratchSpace& scratch, Draft& draft, const Rel& displaced) {
  const Expr is_gone = sql::is_null(col(plan::displaced_end));
  const Expr since = sql::coalesce({col(plan::displaced_end), col(plan::valid_from)});
  draft.displaced.versions =
      displaced.project({{displaced_key, col(draft.layout.key.front())}, {displaced_since, since}});
  const engine::Row summary = scratch.summary(displaced, {sql::aggregate("min", {since}), sql::count_rows(is_gone),
                                                          sql::count_rows(sql::eq(since, plan::first_valid_from()))});
  if (engine::to_integer(summary[2]) == 0) draft.displaced.earliest = parse_instant(summary[0].value_or(""));
  if (engine::to_integer(summary[1]) == 0) return;
  draft.retired = plan::retired_keys(draft.table(), draft.layout, displaced.filter(is_gone));
  draft.tally.has_retired_keys = true;
}

sql::Statements retirement(const Draft& draft) {
  sql::Statements statements;
  if (draft.forgets_retired) statements.push_back(plan::forgetting_retired(draft.table()));
  if (draft.retired) statements.emplace_back(sql::Insert{format::retired_keys_table.name, draft.retired});
  return statements;
}

}  // namespace granary::load
