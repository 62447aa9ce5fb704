#include "load/kinds/junk_dimension.hpp"

#include "load/operators/surrogates.hpp"

namespace granary::load {

using sql::col;
using sql::JoinKind;
using sql::Rel;

void shape_junk(engine::ScratchSpace& scratch, const plan::BoundModel& model, Draft& draft) {
  if (draft.exists() && draft.layout.is_junk() && draft.layout.columns == model.layout.columns) return;
  refresh({scratch, model, {.full_because = "its columns changed"}}, draft);
}

void retire_unused(engine::ScratchSpace& scratch, Draft& draft, const std::vector<const Draft*>& facts, bool thorough) {
  const Names& key = draft.layout.key;
  std::vector<Rel> used;
  std::vector<Rel> came;
  std::vector<Rel> touched;
  if (const Rel added = draft.feed().changes) touched.push_back(added.select(key));
  for (const Draft* fact : facts) {
    for (const plan::Role& role : fact->layout.roles) {
      if (!same_name(role.dimension.name, draft.table().name)) continue;
      const sql::Fields as_key{{key.front(), col(role.column())}};
      used.push_back(fact->rows().project(as_key));
      if (const Rel changes = fact->feed().changes) {
        touched.push_back(changes.project(as_key));
        came.push_back(changes.filter(plan::is_added()).project(as_key));
      }
    }
  }
  if (!thorough && touched.empty()) return;
  engine::Scratch unused{plan::added_members(draft.current())};
  if (!thorough) unused.rows = sql::matching(JoinKind::Semi, unused.rows, sql::union_all(touched), key);
  // The whole facts are read only for a combination that lost a row and gained none.
  for (const std::vector<Rel>& keys : {came, used}) {
    unused = scratch.stash(
        "unused", keys.empty() ? unused.rows : sql::matching(JoinKind::Anti, unused.rows, sql::union_all(keys), key));
    if (unused.count == 0) return;
  }
  draft.retired = retired_keys(draft.table(), draft.layout, unused.rows);
  draft.tally.has_retired_keys = true;
  draft.replace(scratch, unused.rows, sql::no_rows(draft.layout.columns));
}

}  // namespace granary::load
