#include "load/kinds/snowflake.hpp"

#include "load/kinds/versions.hpp"

namespace granary::load {
namespace {

using sql::col;
using sql::Rel;

Rel each_in_its_time(const Rel& versions) {
  const sql::Expr is_first = sql::eq(col(valid_from), first_valid_from());
  return versions.with({{plan::from_column, sql::if_else(is_first, plan::beginning_of_time(), col(valid_from))},
                        {plan::until_column, col(valid_to)}});
}

Rel current_for_all_time(const Rel& versions) {
  return plan::for_all_time(versions.filter(col(is_current)));
}

}  // namespace

plan::BoundModel with_parents(plan::BoundModel model, plan::Feeds& feeds, const DimensionOf& dimension_of) {
  for (const plan::Role& role : model.layout.roles) {
    if (role.is_computed()) {
      model.rows = with_computed_key(model.rows, model.layout, role);
      continue;
    }
    const sql::TableName versions{role.dimension.schema, fmt("{} (as {})", role.dimension.name, role.name)};
    feeds[versions] = feeds.at(role.dimension).mapped(role.time.empty() ? current_for_all_time : each_in_its_time);
    model.rows = with_parent_key(model.rows, model.layout, role, dimension_of, versions);
  }
  return model;
}

}  // namespace granary::load
