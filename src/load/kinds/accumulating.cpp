#include "load/kinds/accumulating.hpp"

#include <algorithm>

#include "load/kinds/versions.hpp"
#include "load/operators/history.hpp"
#include "plan/derive/routes.hpp"
#include "sql/walk.hpp"

namespace granary::load {

using sql::col;
using sql::Rel;

std::string first_collect(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Inputs& inputs) {
  if (inputs.undated.empty()) return {};
  plan::TableNames of_key;
  for (const plan::Route& route : plan::routes(model.rows)) {
    const auto gives_key = [&](const auto& column) { return !sql::common(column.second.outputs, model.grain).empty(); };
    if (std::ranges::contains(inputs.undated, route.table) && std::ranges::any_of(route.columns, gives_key))
      of_key.push_back(route.table);
  }
  std::vector<Rel> instants;
  for (const sql::TableName& table : of_key.empty() ? inputs.undated : of_key)
    instants.push_back(inputs.recorded.at(table).select({plan::from_column}));
  return scratch.summary(sql::union_all(instants), {sql::aggregate("min", {col(plan::from_column)})})[0].value_or("");
}

Rel with_milestones(plan::Evaluator& evaluator, plan::BoundModel model, const plan::Restriction* only,
                    const std::string& first_collect) {
  const std::string prefix = "_reached.";
  const sql::Expr opening = first_collect.empty() ? first_valid_from() : sql::literal(first_collect, "TIMESTAMP");
  sql::Fields reached;
  sql::Fields shown = sql::fields_of(model.rows.columns());
  for (const sql::Field& milestone : model.milestones) {
    reached.push_back({milestone.name, sql::aggregate("min", {col(plan::from_column)}, col(milestone.name))});
    const sql::Expr at = col(prefix + milestone.name);
    shown.push_back({milestone.name, sql::if_else(sql::eq(at, plan::beginning_of_time()), opening, at)});
  }
  // As part of the query, so that a predicate that fails on an old row is reported as such.
  model.rows = model.rows.with(model.milestones);
  const Rel timeline = query_history(evaluator, model, only);
  return timeline.filter(sql::eq(col(plan::until_column), plan::end_of_time()))
      .join(sql::JoinKind::Inner, timeline.group(sql::fields_of(model.grain), reached).prefixed(prefix),
            sql::equal_on(model.grain, prefix, true))
      .project(shown);
}

}  // namespace granary::load
