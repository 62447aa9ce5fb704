#include "compile/tables/fact.hpp"

#include "compile/tables/date_dimension.hpp"
#include "compile/tables/surrogates.hpp"

namespace granary::compile {

using sql::Rel;

Outcome load_fact(Workbench& bench, const BoundModel& model, const Inputs& inputs, Draft& draft,
                  const DimensionOf& dimension_of) {
  const Layout& layout = model.layout;
  return refresh(bench, model, inputs, draft, [&](Evaluator& evaluator, const Restriction* only, Draft& next) {
    Rel rows = wanted_rows(evaluator, model, only);
    Rel few;
    if (only != nullptr) rows = few = bench.stash("facts", rows).rows;
    for (const Role& role : layout.roles) rows = with_role_key(rows, layout, role, dimension_of, few);
    const int64_t count = merge_rows(bench, model, rows, only, next, [&](const Rel& stored) {
      infer_missing(bench, stored, layout, layout.roles, dimension_of);
    });
    track_years(bench, next, only == nullptr);
    return count;
  });
}

bool rekey(Workbench& bench, Draft& draft, const DimensionOf& dimension_of) {
  bool fits = true;
  for (const Role& role : draft.layout.roles) {
    const Draft* dimension = dimension_of(role.dimension);
    const bool is_gone =
        dimension == nullptr || role.is_date != (dimension->layout.kind == project::ModelKind::DateDimension);
    if (role.is_date && !is_gone) continue;
    const Rel displaced =
        displaced_rows(draft.rows(), draft.layout, role, is_gone ? Displaced{.all = true} : dimension->displaced);
    if (!displaced) continue;
    const engine::Scratch old_rows = bench.stash("displaced", displaced);
    if (old_rows.count == 0) continue;
    Rel new_rows;
    try {
      if (is_gone) throw failed(fmt("{} is no longer a dimension of that kind", role.dimension.text()));
      new_rows =
          bench.stash("rekeyed", with_role_key(old_rows.rows, draft.layout, role, dimension_of, old_rows.rows)).rows;
      infer_missing(bench, new_rows, draft.layout, {role}, dimension_of);
    } catch (const Error& error) {
      bench.warn(fmt("rows have the unknown member for '{}' until this table next loads: {}", role.name, error.what()));
      new_rows = old_rows.rows.with({{role.column(), sql::cast(sql::integer(unknown_key), "BIGINT")}});
      draft.tally.years.erase(role.column());
      fits = false;
    }
    draft.replace(bench, old_rows.rows, new_rows);
  }
  return fits;
}

}  // namespace granary::compile
