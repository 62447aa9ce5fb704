#include "compile/tables/accumulating.hpp"

#include "compile/tables/versions.hpp"

namespace granary::compile {

using sql::col;
using sql::Rel;

std::string first_collect(Workbench& bench, const Inputs& inputs) {
  std::vector<Rel> instants;
  for (const sql::TableName& table : inputs.undated)
    instants.push_back(inputs.recorded.at(table).select({from_column}));
  if (instants.empty()) return {};
  return bench.summary(sql::union_all(instants), {sql::aggregate("min", {col(from_column)})})[0].value_or("");
}

Rel with_milestones(const BoundModel& model, const Rel& timeline, const std::string& first_collect) {
  const std::string prefix = "_reached.";
  const sql::Expr opening = first_collect.empty() ? first_valid_from() : sql::literal(first_collect, "TIMESTAMP");
  sql::Fields reached;
  sql::Fields shown = sql::fields_of(model.rows.columns());
  for (const sql::Field& milestone : model.milestones) {
    reached.push_back({milestone.name, sql::aggregate("min", {col(from_column)}, milestone.value)});
    const sql::Expr at = col(prefix + milestone.name);
    shown.push_back({milestone.name, sql::if_else(sql::eq(at, beginning_of_time()), opening, at)});
  }
  return timeline.filter(sql::eq(col(until_column), end_of_time()))
      .join(sql::JoinKind::Inner, timeline.group(sql::fields_of(model.grain), reached).prefixed(prefix),
            sql::equal_on(model.grain, prefix, true))
      .project(shown);
}

}  // namespace granary::compile
