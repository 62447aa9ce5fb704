#include "load/operators/roles.hpp"

#include "plan/operators/roles.hpp"
#include "plan/operators/row_time.hpp"
#include "plan/operators/surrogates.hpp"

namespace granary::load {
namespace {

using sql::col;
using sql::Expr;
using sql::JoinKind;
using sql::Rel;

void add_members(engine::ScratchSpace& scratch, Draft& dimension, const Rel& keys) {
  const plan::LoadPlan adding = plan::adding_members(dimension.current(), keys);
  Runner runner(scratch, adding.stages);
  dimension.merge(runner, adding.comparison.value());
  if (!dimension.layout.is_junk()) dimension.tally.has_inferred = true;
}

// The rows whose key for the role may no longer be the right one. Null if there can be none.
Rel displaced_rows(const Rel& rows, const plan::Layout& fact, const plan::Role& role, const Displaced& displaced) {
  if (displaced.all) return rows;
  if (!displaced.versions) return {};
  Rel candidates = rows;
  if (const Expr is_late =
          displaced.earliest && !role.time.empty() ? plan::may_be_from(fact, role.time, *displaced.earliest) : Expr{})
    candidates = sql::union_all({rows.filter(is_late), rows.filter(sql::is_null(col(role.time)))});
  return candidates.join(JoinKind::Semi, displaced.versions,
                         sql::all_of({sql::eq(col(role.column()), col(displaced_key)),
                                      sql::infix(plan::lookup_time(fact, role), ">=", col(displaced_since))}));
}

// The rows that need new keys for the role. Null if there can be none.
Rel to_rekey(const Draft& draft, const plan::Role& role, const Draft* dimension) {
  if (dimension != nullptr && role.is_computed()) return {};
  Rel rows = displaced_rows(draft.rows(), draft.layout, role,
                            dimension == nullptr ? Displaced{.all = true} : dimension->displaced);
  if (!rows || !draft.layout.has_surrogates()) return rows;
  // A dimension's own columns don't tell its history, so until it loads it only gives up keys that are gone.
  rows = draft.rows().filter(sql::infix(sql::col(role.column()), "<>", sql::integer(plan::unknown_key)));
  if (dimension == nullptr) return rows;
  const Rel keys = dimension->rows().select(dimension->layout.key).renamed({role.column()});
  return sql::matching(sql::JoinKind::Anti, rows, keys, {role.column()});
}

// `old_rows` are stored.
Rel rekeyed(engine::ScratchSpace& scratch, const Rel& old_rows, const plan::Layout& layout, const plan::Role& role,
            const DimensionOf& dimension_of) {
  plan::Stages stages;
  const Rel few = stages.store("displaced", old_rows);
  const Rel rows =
      stages.store("rekeyed", plan::with_role_key(stages, few, layout, role, as_current(dimension_of), few));
  const plan::KeyedRows keyed = plan::keyed_rows(stages, rows, {role});
  Runner runner(scratch, stages);
  infer_missing(runner, keyed, false, layout, dimension_of);
  return runner.resolved(rows);
}

}  // namespace

plan::DimensionOf as_current(DimensionOf dimension_of) {
  return [draft_of = std::move(dimension_of)](const sql::TableName& table) {
    const Draft* dimension = draft_of(table);
    return dimension != nullptr ? std::optional(dimension->current()) : std::nullopt;
  };
}

void infer_missing(Runner& runner, const plan::KeyedRows& keyed, bool is_writable, const plan::Layout& fact,
                   const DimensionOf& dimension_of) {
  std::vector<plan::Role> lacking;
  for (const auto& [role, guard] : keyed.lacking) {
    if (runner.holds(guard)) lacking.push_back(role);
  }
  if (lacking.empty()) return;
  engine::ScratchSpace& scratch = runner.scratch();
  engine::Scratch stored = runner.stored(keyed.stage);
  if (!is_writable) stored = scratch.stash_table("rows", stored.rows);
  for (const plan::Role& role : lacking) {
    Draft& dimension = *dimension_of(role.dimension);
    add_members(scratch, dimension, plan::missing_members(stored.rows, fact, role, dimension.layout));
    scratch.engine().execute(plan::filling_keys(stored.rows->table, fact, role, dimension.current()));
  }
  runner.supply(keyed.stage, stored);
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
      new_rows = rekeyed(scratch, old_rows.rows, draft.layout, role, dimension_of);
    } catch (const Error& error) {
      fault = fmt("rows have the unknown member for '{}' until this table next loads: {}", role.name, error.what());
      scratch.warn(fault);
      new_rows = old_rows.rows.with({{role.column(), plan::stored_unknown_key()}});
      draft.tally.years.erase(role.column());
    }
    draft.replace(scratch, old_rows.rows, new_rows);
  }
  return fault;
}

}  // namespace granary::load
