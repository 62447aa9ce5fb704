#include "warehouse/warehouse.hpp"

#include <algorithm>

#include "publish/selection.hpp"
#include "warehouse/format.hpp"

namespace granary::warehouse {

Warehouse::Warehouse(const Context& context, Access access, const std::filesystem::path& file) : context_(context) {
  engine::DuckDbOptions options{.memory_limit = context.project.memory_limit, .threads = context.project.threads};
  const auto open = [&] {
    database_ = engine::DuckDb::open(options);
    tables_ = database_->tables();
  };
  if (access == Access::Write) std::filesystem::create_directories(file.parent_path());
  if (std::filesystem::exists(file) || access == Access::Write) {
    options.file = file;
    options.read_only = access == Access::Read;
    open();
  }
  is_new_ = tables_.empty();
  if (!is_new_) {
    check_format(*database_, tables_, file);
    return;
  }
  if (access == Access::Read) {
    options.file.clear();
    open();
  }
  create_warehouse(*database_);
}

const compile::Graph& Warehouse::graph() {
  return graph_ ? *graph_ : graph_.emplace(context_.project, *database_);
}

psa::Store& Warehouse::store() {
  return store_ ? *store_ : store_.emplace(*database_, context_.project, context_.listener);
}

State& Warehouse::state() {
  if (state_) return *state_;
  State& read = state_.emplace(*database_);
  std::set<std::string> present;
  for (const sql::TableName& table : tables_) present.insert(key_of(table));
  for (auto& [name, model] : read.models) model.exists = model.exists && present.contains(name);
  return read;
}

void Warehouse::validate() {
  clock_at(context_.clock);
  graph();
  store().validate();
  for (const project::Target& target : context_.project.targets) publish::selection(graph(), target);
}

Names Warehouse::disown_altered_tables() {
  std::map<std::string, sql::Columns> actual;
  for (const auto& [table, entry] : database_->catalog()) actual[key_of(table)] = entry.columns;
  Names altered;
  for (auto& [name, model] : state().models) {
    const bool is_expected = model.exists || state().load.as_of.contains(name);
    if (!is_expected || actual[name] == model.layout.columns) continue;
    model.exists = false;
    altered.push_back(name);
  }
  return altered;
}

compile::Clock Warehouse::clock_at(Instant utc) {
  const Text& zone = context_.project.timezone;
  if (zone.value == "UTC") return {utc, utc};
  const sql::Expr local =
      sql::call("timezone", {sql::text(zone.value), sql::cast(sql::instant(utc), "TIMESTAMP WITH TIME ZONE")});
  try {
    const engine::Rows rows = database_->query(sql::values({"local"}, {{local}}));
    return {utc, parse_instant(rows.at(0).at(0).value_or("")).value_or(utc)};
  } catch (const engine::SqlError& error) {
    throw invalid(zone.where, error.what(), "name a zone such as UTC or Europe/Oslo");
  }
}

Batch Warehouse::last_batch() {
  Batch batch = state().load.batch;
  for (const sql::TableName& table : graph().sources()) batch = std::max(batch, store().status(table).changed_batch);
  return batch;
}

Mark Warehouse::mark_of_source(const sql::TableName& table) {
  const psa::TableStatus status = store().status(table);
  return {status.changed_batch, status.generation};
}

void Warehouse::require_file() const {
  if (is_new_)
    throw failed(fmt("there is no warehouse at {} yet", context_.project.warehouse.string()),
                 "`granary run` builds it");
}

}  // namespace granary::warehouse
