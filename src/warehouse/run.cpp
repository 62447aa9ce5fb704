#include "warehouse/run.hpp"

#include <algorithm>

#include "base/temporary_folder.hpp"
#include "compile/model_naming.hpp"
#include "publish/delivery.hpp"
#include "warehouse/bindings.hpp"
#include "warehouse/publication.hpp"
#include "warehouse/run_log.hpp"
#include "warehouse/targets.hpp"

namespace granary::warehouse {
namespace {

// So that a wrong call or an invalid project leaves no empty warehouse behind.
void validate_before_creating(const Context& context, const Names& select) {
  if (context.project.cluster || std::filesystem::exists(context.project.warehouse)) return;
  Warehouse empty(context, Access::Read);
  empty.validate();
  empty.graph().selection(select);
}

// History is dated and purged for good, so a mistyped clock must do neither.
Instant no_later_than_now(Instant clock) {
  return std::min(clock, wall_clock());
}

std::string command_of(const RunOptions& options) {
  if (options.rebuild || options.reconcile) return options.rebuild ? "rebuild" : "reconcile";
  if (!options.load) return "collect";
  return options.collect ? "run" : "load";
}

}  // namespace

Run::Run(Warehouse& warehouse, std::string command, const Names& select)
    : warehouse_(warehouse), command_(std::move(command)), selects_all_(select.empty()) {
  warehouse.validate();
  selected_ = warehouse.graph().selection(select);
  result_.batch = warehouse.state().load.batch = warehouse.last_batch();
  const project::Project& project = warehouse.context().project;
  if (++warehouse.state().load.runs == 1 && project.cluster && std::filesystem::exists(project.warehouse)) {
    warehouse.context().listener.warn(
        "warehouse", fmt("this starts a new history on Trino, without that in {}; to keep that one, set another "
                         "`prefix` and run `granary move`",
                         project.warehouse.filename().string()));
  }
  if (warehouse.detached_at().empty()) publish::note_addresses(project, warehouse.state().load.ledger);
  if (warehouse.context().served == nullptr) sweep_temporary_folders();
  for (const sql::TableName& table : warehouse.tables()) {
    if (compile::is_hidden_build(table) || (table.schema == "psa" && table.name.starts_with(engine::hidden_prefix)))
      warehouse.database().execute(sql::Drop{table});
  }
}

compile::TableNames Run::selected_sources() const {
  compile::TableNames tables = warehouse_.graph().sources();
  std::erase_if(tables, [&](const sql::TableName& table) { return !selected_.contains(table); });
  return tables;
}

psa::CollectOptions Run::next_batch() {
  compile::TableShapes collected;
  for (const sql::TableName& table : warehouse_.graph().sources()) {
    if (const psa::TableStatus status = warehouse_.store().status(table); status.collected)
      collected[table] = {status.columns};
  }
  result_.batch = ++warehouse_.state().load.batch;
  return {.batch = result_.batch,
          .clock = no_later_than_now(warehouse_.context().clock),
          .model_naming = [this, collected](const sql::TableName& table, const std::string& column) {
            return compile::model_naming(*warehouse_.database().connect(), warehouse_.graph(), collected, table,
                                         column);
          }};
}

void Run::collect(const RunOptions& wanted) {
  psa::CollectOptions options = next_batch();
  if (options.clock + std::chrono::days(1) < warehouse_.context().clock) {
    warehouse_.context().listener.warn(
        "warehouse", "--now is in the future, so only models follow it: rows are collected and purged as of today");
  }
  options.allow_deletes = wanted.allow_deletes;
  options.reconcile = wanted.reconcile;
  result_.steps = warehouse_.store().collect(selected_sources(), options);
}

void Run::collect(const compile::TableNames& tables, sources::Subscriptions& subscriptions) {
  psa::CollectOptions options = next_batch();
  options.subscriptions = &subscriptions;
  result_.steps = warehouse_.store().collect(tables, options);
}

void Run::put_off(const Names& steps) {
  put_off_ = steps;
  const auto is_left_out = [&](const sql::TableName& table) { return !selected_.contains(table); };
  for (const compile::Node* node : warehouse_.graph().order()) {
    if (contains(steps, node->name().text()) || std::ranges::any_of(node->inputs, is_left_out))
      selected_.erase(node->name());
  }
}

void Run::retry_quarantined(const compile::TableNames& tables) {
  result_.steps = warehouse_.store().retry_quarantined(tables, next_batch());
}

// A source table that this run didn't collect is listed only if it has something to report.
void Run::settle_sources(LoadOptions& options) {
  for (const sql::TableName& table : selected_sources()) {
    const auto collected = std::ranges::find(result_.steps, table.text(), &StepResult::name);
    StepResult step = collected != result_.steps.end() ? *collected : warehouse_.store().rejudge(table);
    const psa::TableStatus status = warehouse_.store().status(table);
    if (step.status != StepStatus::Broken && !status.error.empty()) {
      step.status = StepStatus::Broken;
      step.error = status.error;
    }
    if (step.status == StepStatus::Broken || !status.collected) {
      options.faults[key_of(table)] = step.status == StepStatus::Broken ? "is broken" : "has no rows or columns yet";
    }
    if (collected != result_.steps.end()) {
      *collected = step;
    } else if (step.status != StepStatus::Unchanged) {
      result_.steps.push_back(step);
    }
  }
}

RunResult Run::load(Instant clock, bool rebuild) {
  LoadOptions options{.selected = selected_, .drops_orphans = selects_all_, .clock = warehouse_.clock_at(clock)};
  settle_sources(options);
  if (rebuild) {
    options.full_because = "a rebuild was asked for";
    options.inferred = compile::Inferred::Drop;
    warehouse_.disown_altered_tables();
  }
  LoadedModels models = load_models(warehouse_, options);
  const auto is_broken = [](const auto& entry) {
    return entry.second.result && entry.second.result->status == StepStatus::Broken;
  };
  if (std::ranges::any_of(models, is_broken) && assume_types(warehouse_, options.clock)) {
    for (const auto& [name, model] : models)
      warehouse_.database().execute(sql::Drop{compile::hidden_build(model.draft.table())});
    models = load_models(warehouse_, options);
  }
  sql::Statements statements = journal_entries(warehouse_, models);
  sql::append(statements, publication(warehouse_, models, options));
  for (const auto& [name, model] : models) {
    if (model.result && model.result->status == StepStatus::Broken)
      statements.emplace_back(sql::Drop{compile::hidden_build(model.draft.table())});
  }
  for (StepResult& step : step_results(warehouse_.graph(), models)) result_.steps.push_back(std::move(step));
  commit(std::move(statements), clock);
  // After the load, which may have needed the versions that ended.
  for (const sql::TableName& table : selected_sources()) warehouse_.store().purge(table, no_later_than_now(clock));
  Targets targets = targets_of(warehouse_, selected_);
  std::erase_if(targets, [&](const project::Target* target) { return contains(put_off_, target->step()); });
  return targets.empty() ? result_ : commit_again(publish_to(warehouse_, targets, result_.steps), clock);
}

RunResult Run::publish(const Names& targets) {
  const Context& context = warehouse_.context();
  return commit(publish_to(warehouse_, targets_named(context.project, targets), result_.steps), context.clock);
}

RunResult Run::finish() {
  return commit({}, warehouse_.context().clock);
}

// The load's commit logged the run, in case it is cut off while it publishes.
RunResult Run::commit_again(sql::Statements statements, Instant clock) {
  sql::append(statements, unlogged(warehouse_.state().load.runs));
  return commit(std::move(statements), clock);
}

RunResult Run::commit(sql::Statements statements, Instant clock) {
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  sql::append(statements, warehouse_.state().changes());
  sql::append(statements, logged(warehouse_.state().load.runs, command_, clock, seconds, result_));
  warehouse_.database().commit(statements);
  try {
    warehouse_.database().tidy();
  } catch (const Error& error) {
    warehouse_.context().listener.warn("warehouse", fmt("its files were not compacted: {}", error.what()));
  }
  return result_;
}

void require_file(const Context& context) {
  if (context.project.cluster || !std::filesystem::exists(context.project.warehouse))
    Warehouse(context, Access::Read).require_file();
}

RunResult run(const Context& context, const RunOptions& options) {
  validate_before_creating(context, options.select);
  Warehouse warehouse(context, Access::Write);
  Run phases(warehouse, command_of(options), options.select);
  if (options.collect) phases.collect(options);
  return options.load ? phases.load(context.clock, options.rebuild) : phases.finish();
}

std::optional<std::string> adopt(const Context& context, bool is_confirmed) {
  require_file(context);
  Warehouse warehouse(context, is_confirmed ? Access::Write : Access::Read);
  if (warehouse.detached_at().empty()) return std::nullopt;
  const std::string last_home = warehouse.home().path;
  if (is_confirmed) warehouse.set_home(present_place(context.project));
  return last_home;
}

RunResult publish_alone(const Context& context, const Names& targets) {
  validate_before_creating(context, {});
  require_file(context);
  Warehouse warehouse(context, Access::Write);
  return Run(warehouse, "publish", {}).publish(targets);
}

}  // namespace granary::warehouse
