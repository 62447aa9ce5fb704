#include <algorithm>

#include "publish/selection.hpp"
#include "warehouse/outlook.hpp"
#include "warehouse/targets.hpp"

namespace granary::warehouse {
namespace {

PlannedStep planned_source(const project::SourceTable& table, const psa::TableStatus& status) {
  const std::string name = table.name.text();
  if (status.rejudge_due) return {name, "rejudge", "its types, maps or checks were edited"};
  if (table.extract == project::Extract::None) return {name, "keep", "it is retired"};
  if (!status.error.empty()) return {name, "collect", "its last collect broke"};
  return {name, "collect", status.collected ? "" : "it has not been collected yet"};
}

PlannedStep planned_target(const TableReport& target, bool has_news) {
  if (target.status == "inherited") return {target.name, "keep", "this warehouse is a detached copy"};
  if (target.status == "new") return {target.name, "publish", "it has not been published yet"};
  if (!target.error.empty()) return {target.name, "publish", "its last step failed"};
  if (target.status == "behind") return {target.name, "publish", "it is behind the warehouse"};
  return {target.name, has_news ? "publish" : "keep", has_news ? "its tables will be loaded" : ""};
}

}  // namespace

std::vector<PlannedStep> plan(const Context& context, const Names& select) {
  Warehouse warehouse(context, Access::Look);
  warehouse.validate();
  const compile::Graph& graph = warehouse.graph();
  const std::set<sql::TableName> selected = graph.selection(select);
  std::vector<PlannedStep> steps;
  for (const project::Source& source : context.project.sources) {
    for (const project::SourceTable& table : source.tables) {
      if (selected.contains(table.name)) steps.push_back(planned_source(table, warehouse.store().status(table.name)));
    }
  }
  const auto prospects = outlook(warehouse, source_marks(warehouse), context.clock);
  std::map<std::string, ModelState> orphans = warehouse.state().models;
  for (const compile::Node* node : graph.order()) {
    orphans.erase(key_of(node->name()));
    if (!selected.contains(node->name())) continue;
    const Prospect& prospect = prospects.at(node->name());
    const char* rebuild = warehouse.state().of(node->name()).exists ? "rebuild" : "build";
    const char* otherwise = prospect.need == Prospect::Need::Update ? "update" : "keep";
    steps.push_back(
        {node->name().text(), prospect.need == Prospect::Need::Rebuild ? rebuild : otherwise, prospect.reason});
  }
  for (const auto& [name, state] : orphans) {
    if (state.exists && select.empty()) steps.push_back({state.table.text(), "drop", "it has left the project"});
  }
  const std::vector<TableReport> reports = target_reports(warehouse);
  const auto is_due = [&](const sql::TableName& model) {
    return selected.contains(model) && prospects.at(model).need != Prospect::Need::None;
  };
  for (const project::Target* target : targets_of(warehouse, selected)) {
    steps.push_back(planned_target(*std::ranges::find(reports, target->step(), &TableReport::name),
                                   std::ranges::any_of(publish::models_of(graph, *target), is_due)));
  }
  return steps;
}

}  // namespace granary::warehouse
