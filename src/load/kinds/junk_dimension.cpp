#include "load/kinds/junk_dimension.hpp"

#include "load/operators/surrogates.hpp"

namespace granary::load {
namespace {

using sql::col;
using sql::JoinKind;
using sql::Rel;

class JunkDimensionLoader final : public KindLoader {
 public:
  bool is_filled_by_facts() const override { return true; }

  // It keeps the rows and keys that it can.
  Outcome cover(engine::ScratchSpace& scratch, const plan::BoundModel& model, Draft& draft, const Drafts& /*tables*/,
                bool is_due) const override {
    if (draft.exists() && draft.layout.is_junk() && draft.layout.columns == model.layout.columns)
      return {.reached = is_due};
    refresh({scratch, model, {.full_because = "its columns changed"}}, draft);
    return {.reached = is_due || draft.is_new(), .full_because = "its facts' types changed"};
  }

  void retire_unused(engine::ScratchSpace& scratch, Draft& draft, const Drafts& tables, bool thorough) const override;
};

void JunkDimensionLoader::retire_unused(engine::ScratchSpace& scratch, Draft& draft, const Drafts& tables,
                                        bool thorough) const {
  const Names& key = draft.layout.key;
  std::vector<Rel> used;
  std::vector<Rel> came;
  std::vector<Rel> touched;
  if (const Rel added = draft.feed().changes) touched.push_back(added.select(key));
  for (const Draft* fact : tables) {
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

}  // namespace

const KindLoader& junk_dimension_loader() {
  static const JunkDimensionLoader loader;
  return loader;
}

}  // namespace granary::load
