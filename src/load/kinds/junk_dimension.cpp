#include "load/kinds/junk_dimension.hpp"

#include "load/operators/surrogates.hpp"
#include "sql/print.hpp"
#include "sql/walk.hpp"

namespace granary::load {
namespace {

using sql::col;
using sql::JoinKind;
using sql::Rel;

std::string common_type(engine::Syntax& syntax, const Names& types) {
  if (types.size() <= 1) return types.empty() ? "VARCHAR" : types.front();
  std::vector<Rel> branches;
  for (const std::string& type : types) branches.push_back(sql::no_rows({{"value", type}}));
  try {
    return syntax.describe_text(sql::to_duckdb(sql::union_all(branches))).at(0).type;
  } catch (const engine::SqlError&) {
    return "VARCHAR";
  }
}

Rel combinations_in(const Draft& draft) {
  return without_unknown(draft.layout, draft.rows());
}

}  // namespace

sql::Columns junk_columns(engine::Syntax& syntax, const plan::Graph& graph, const plan::Node& dimension,
                          const plan::ShapeOf& shape_of) {
  const project::Model& model = *dimension.model;
  std::vector<Names> types(model.key.size());
  for (const plan::Node* fact : graph.users_of(dimension)) {
    const sql::Columns columns = shape_of(fact->name()).columns;
    for (const project::Role& role : fact->model->roles) {
      for (size_t i = 0; role.to.value == model.name.name && i < role.by.size(); ++i) {
        if (const sql::Column* column = sql::find_column(columns, role.by[i].value))
          types[i] = sql::united(types[i], {column->type});
      }
    }
  }
  sql::Columns columns{{model.surrogate, "BIGINT"}};
  for (size_t i = 0; i < types.size(); ++i) columns.push_back({model.key[i].value, common_type(syntax, types[i])});
  return columns;
}

void shape_junk(engine::ScratchSpace& scratch, const plan::Layout& next, Draft& draft) {
  if (draft.exists() && draft.layout.is_junk() && draft.layout.columns == next.columns) return;
  std::vector<Rel> rows{unknown_member(next.columns)};
  if (carry_keys_over(draft, next)) {
    const Rel held = combinations_in(draft);
    rows.push_back(with_surrogates(draft, next, members_as(draft, next, held).distinct(), held));
  }
  draft.replace_all(scratch, next, draft.stage(scratch, next, sql::union_all(rows)));
}

Rel add_combinations(engine::ScratchSpace& scratch, Draft& draft, const Rel& combinations) {
  const plan::Layout& layout = draft.layout;
  // Another role may have just added some of them.
  const Rel fresh = sql::matching(JoinKind::Anti, combinations, combinations_in(draft), layout.natural_key, true);
  const Rel rows = scratch.stash("combinations", with_surrogates(draft, layout, fresh, {})).rows;
  count_surrogates(scratch, draft, layout, rows);
  draft.replace(scratch, {}, rows);
  return combinations_in(draft);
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
  engine::Scratch unused{combinations_in(draft)};
  if (!thorough) unused.rows = sql::matching(JoinKind::Semi, unused.rows, sql::union_all(touched), key);
  // The whole facts are read only for a combination that lost a row and gained none.
  for (const std::vector<Rel>& keys : {came, used}) {
    unused = scratch.stash(
        "unused", keys.empty() ? unused.rows : sql::matching(JoinKind::Anti, unused.rows, sql::union_all(keys), key));
    if (unused.count == 0) return;
  }
  scratch.release(unused.rows);
  draft.retired = retired_keys(draft.table(), draft.layout, unused.rows);
  draft.tally.has_retired_keys = true;
  draft.replace(scratch, unused.rows, sql::no_rows(draft.layout.columns));
}

}  // namespace granary::load
