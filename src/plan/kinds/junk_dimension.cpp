#include "plan/kinds/junk_dimension.hpp"

#include <algorithm>

#include "engine/engine.hpp"
#include "plan/kinds/shaping.hpp"
#include "plan/operators/surrogates.hpp"
#include "sql/print.hpp"

namespace granary::plan {
namespace {

using sql::Rel;

sql::Type common_type(engine::Syntax& syntax, const std::vector<sql::Type>& types) {
  if (types.size() <= 1) return types.empty() ? "VARCHAR" : types.front();
  std::vector<Rel> branches;
  for (const sql::Type& type : types) branches.push_back(sql::no_rows({{"value", type}}));
  try {
    return syntax.describe_text(sql::to_duckdb(sql::union_all(branches))).at(0).type;
  } catch (const engine::SqlError&) {
    return "VARCHAR";
  }
}

// Each takes a type that holds its values in all the facts that have been bound.
sql::Columns junk_columns(const Binding& binding, const Node& dimension) {
  const project::Model& model = *dimension.model;
  std::vector<std::vector<sql::Type>> types(model.key.size());
  for (const Node* fact : binding.graph.users_of(dimension)) {
    const sql::Columns columns = binding.shape_of(fact->name()).columns;
    for (const project::Role& role : fact->model->roles) {
      for (size_t i = 0; role.to.value == model.name.name && i < role.by.size(); ++i) {
        const sql::Column* column = sql::find_column(columns, role.by[i].value);
        if (column != nullptr && !std::ranges::contains(types[i], column->type)) types[i].push_back(column->type);
      }
    }
  }
  sql::Columns columns{{model.surrogate, "BIGINT"}};
  for (size_t i = 0; i < types.size(); ++i)
    columns.push_back({model.key[i].value, common_type(binding.syntax, types[i])});
  return columns;
}

class JunkDimensionKind final : public Kind {
 public:
  Phase phase() const override { return Phase::Coverage; }
  std::string layer() const override { return "dimension"; }
  std::string variety(const project::Model& /*model*/) const override { return "junk"; }

  void shape(const Binding& binding, BoundModel& bound) const override {
    shape_generated(bound, junk_columns(binding, *bound.node));
    bound.layout.natural_key = values_of(bound.node->model->key);
  }

  // Method::All gives it its layout, keeping the rows and keys that it can. Its facts' loads do the rest.
  std::optional<LoadPlan> derive(const LoadRequest& request, Method method) const override {
    if (method != Method::All) return std::nullopt;
    const CurrentTable& table = request.table;
    const Layout& next = request.model.layout;
    std::vector<Rel> rows{unknown_member(next.columns)};
    if (table.rows && has_same_members(table.layout, next)) {
      const Rel held = added_members(table);
      rows.push_back(with_surrogates(table, next, members_as(table, next, held).distinct(), held));
    }
    LoadPlan plan;
    plan.all_rows = plan.stages.store("rows", sql::union_all(rows));
    return plan;
  }

  std::string how_incremental(const BoundModel& /*model*/) const override {
    return "facts add the combinations that their changed rows bring, and one goes with the last row that uses it";
  }
};

}  // namespace

const Kind& junk_dimension_kind() {
  static const JunkDimensionKind kind;
  return kind;
}

}  // namespace granary::plan
