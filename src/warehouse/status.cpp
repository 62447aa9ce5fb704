#include "warehouse/outlook.hpp"
#include "warehouse/run_log.hpp"
#include "warehouse/targets.hpp"

namespace granary::warehouse {
namespace {

constexpr int64_t runs_shown = 5;

std::string standing(const psa::TableStatus& source) {
  if (!source.error.empty()) return "broken";
  if (!source.collected) return "new";
  return source.rejudge_due ? "behind" : "current";
}

std::string standing(const ModelState& model, const Prospect& prospect) {
  if (!model.error.empty()) return model.is_broken ? "broken" : "stopped";
  if (!model.exists) return "new";
  return prospect.need == Prospect::Need::None ? "current" : "behind";
}

}  // namespace

Status status(const Context& context) {
  Warehouse warehouse(context, Access::Read);
  Status report{.batch = warehouse.last_batch(), .runs = last_runs(warehouse.database(), runs_shown)};
  if (!warehouse.detached_at().empty()) report.copy_of = warehouse.home().path;
  for (const sql::TableName& table : warehouse.graph().sources()) {
    const psa::TableStatus source = warehouse.store().status(table);
    report.tables.push_back({table.text(), standing(source), source.rows, source.collected_at, source.position,
                             source.quarantined, source.error, warehouse.store().retained_bytes(table)});
  }
  const LoadState& load = warehouse.state().load;
  const auto prospects = outlook(warehouse, source_marks(warehouse), load.clock);
  for (const compile::Node* node : warehouse.graph().order()) {
    const ModelState& model = warehouse.state().of(node->name());
    const auto as_of = load.as_of.find(key_of(node->name()));
    report.tables.push_back({.name = node->name().text(),
                             .status = standing(model, prospects.at(node->name())),
                             .rows = model.exists ? model.tally.rows : 0,
                             .as_of = as_of == load.as_of.end() ? std::nullopt : std::optional(as_of->second),
                             .error = model.error});
  }
  for (TableReport& target : target_reports(warehouse)) report.tables.push_back(std::move(target));
  return report;
}

}  // namespace granary::warehouse
