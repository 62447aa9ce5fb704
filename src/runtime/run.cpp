#include "runtime/run.hpp"

#include <algorithm>

#include "base/temporary_folder.hpp"
#include "catalog/run_log.hpp"
#include "plan/model_naming.hpp"
#include "publish/delivery.hpp"
#include "runtime/bindings.hpp"
#include "runtime/publication.hpp"
#include "runtime/targets.hpp"

namespace granary::runtime {
namespace {

// History is dated and purged for good, so a mistyped clock must do neither.
Instant no_later_than_now(Instant clock) {
  return std::min(clock, wall_clock());
}

}  // namespace

Run::Run(Runtime& runtime, std::string command, const Names& select)
    : runtime_(runtime), command_(std::move(command)), selects_all_(select.empty()) {
  runtime.validate();
  selected_ = runtime.graph().selection(select);
  result_.batch = runtime.catalog().load.batch = runtime.last_batch();
  const project::Project& project = runtime.context().project;
  if (++runtime.catalog().load.runs == 1 && project.cluster && std::filesystem::exists(project.warehouse)) {
    runtime.context().listener.warn(
        "warehouse", fmt("this starts a new history on Trino, without that in {}; to keep that one, set another "
                         "`prefix` and run `granary move`",
                         project.warehouse.filename().string()));
  }
  if (runtime.detached_at().empty()) publish::note_addresses(project, runtime.catalog().load.ledger);
  if (runtime.context().served == nullptr) sweep_temporary_folders();
  for (const sql::TableName& table : runtime.tables()) {
    if (load::is_hidden_build(table) || (table.schema == "psa" && table.name.starts_with(engine::hidden_prefix)))
      runtime.database().execute(sql::Drop{table});
  }
}

plan::TableNames Run::selected_sources() const {
  plan::TableNames tables = runtime_.graph().sources();
  std::erase_if(tables, [&](const sql::TableName& table) { return !selected_.contains(table); });
  return tables;
}

history::CollectOptions Run::next_batch() {
  plan::TableShapes collected;
  for (const sql::TableName& table : runtime_.graph().sources()) {
    if (const history::TableStatus status = runtime_.store().status(table); status.collected)
      collected[table] = {status.columns};
  }
  result_.batch = ++runtime_.catalog().load.batch;
  return {.batch = result_.batch,
          .clock = no_later_than_now(runtime_.context().clock),
          .model_naming = [this, collected](const sql::TableName& table, const std::string& column) {
            return plan::model_naming(*runtime_.database().connect(), runtime_.graph(), collected, table, column);
          }};
}

void Run::collect(const Collecting& wanted) {
  history::CollectOptions options = next_batch();
  if (options.clock + std::chrono::days(1) < runtime_.context().clock) {
    runtime_.context().listener.warn(
        "warehouse", "--now is in the future, so only models follow it: rows are collected and purged as of today");
  }
  options.allow_deletes = wanted.allow_deletes;
  options.reconcile = wanted.reconcile;
  result_.steps = runtime_.store().collect(selected_sources(), options);
}

void Run::collect(const plan::TableNames& tables, sources::Subscriptions& subscriptions) {
  history::CollectOptions options = next_batch();
  options.subscriptions = &subscriptions;
  result_.steps = runtime_.store().collect(tables, options);
}

void Run::put_off(const Names& steps) {
  put_off_ = steps;
  const auto is_left_out = [&](const sql::TableName& table) { return !selected_.contains(table); };
  for (const plan::Node* node : runtime_.graph().order()) {
    if (contains(steps, node->name().text()) || std::ranges::any_of(node->inputs, is_left_out))
      selected_.erase(node->name());
  }
}

void Run::retry_quarantined(const plan::TableNames& tables) {
  result_.steps = runtime_.store().retry_quarantined(tables, next_batch());
}

// A source table that this run didn't collect is listed only if it has something to report.
void Run::settle_sources(LoadOptions& options) {
  for (const sql::TableName& table : selected_sources()) {
    const auto collected = std::ranges::find(result_.steps, table.text(), &StepResult::name);
    StepResult step = collected != result_.steps.end() ? *collected : runtime_.store().rejudge(table);
    const history::TableStatus status = runtime_.store().status(table);
    if (step.status != StepStatus::Broken && !status.error.empty()) {
      step.status = StepStatus::Broken;
      step.error = status.error;
    }
    if (step.status == StepStatus::Broken || !status.collected) {
      options.faults[catalog::key_of(table)] =
          step.status == StepStatus::Broken ? "is broken" : "has no rows or columns yet";
    }
    if (collected != result_.steps.end()) {
      *collected = step;
    } else if (step.status != StepStatus::Unchanged) {
      result_.steps.push_back(step);
    }
  }
}

RunResult Run::load(Instant clock, bool rebuild) {
  LoadOptions options{.selected = selected_, .drops_orphans = selects_all_, .clock = runtime_.clock_at(clock)};
  settle_sources(options);
  if (rebuild) {
    options.full_because = "a rebuild was asked for";
    options.inferred = load::Inferred::Drop;
    runtime_.disown_altered_tables();
  }
  LoadedModels models = load_models(runtime_, options);
  const auto is_broken = [](const auto& entry) {
    return entry.second.result && entry.second.result->status == StepStatus::Broken;
  };
  if (std::ranges::any_of(models, is_broken) && assume_types(runtime_, options.clock)) {
    for (const auto& [name, model] : models)
      runtime_.database().execute(sql::Drop{load::hidden_build(model.draft.table())});
    models = load_models(runtime_, options);
  }
  sql::Statements statements = journal_entries(runtime_, models);
  sql::append(statements, publication(runtime_, models, options));
  for (const auto& [name, model] : models) {
    if (model.result && model.result->status == StepStatus::Broken)
      statements.emplace_back(sql::Drop{load::hidden_build(model.draft.table())});
  }
  for (StepResult& step : step_results(runtime_.graph(), models)) result_.steps.push_back(std::move(step));
  commit(std::move(statements), clock);
  // After the load, which may have needed the versions that ended.
  for (const sql::TableName& table : selected_sources()) runtime_.store().purge(table, no_later_than_now(clock));
  Targets targets = targets_of(runtime_, selected_);
  std::erase_if(targets, [&](const project::Target* target) { return contains(put_off_, target->step()); });
  return targets.empty() ? result_ : commit_again(publish_to(runtime_, targets, result_.steps), clock);
}

RunResult Run::publish(const Names& targets) {
  const Context& context = runtime_.context();
  return commit(publish_to(runtime_, targets_named(context.project, targets), result_.steps), context.clock);
}

RunResult Run::finish() {
  return commit({}, runtime_.context().clock);
}

// The load's commit logged the run, in case it is cut off while it publishes.
RunResult Run::commit_again(sql::Statements statements, Instant clock) {
  sql::append(statements, catalog::unlogged(runtime_.catalog().load.runs));
  return commit(std::move(statements), clock);
}

RunResult Run::commit(sql::Statements statements, Instant clock) {
  const double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  sql::append(statements, runtime_.catalog().changes());
  sql::append(statements, catalog::logged(runtime_.catalog().load.runs, command_, clock, seconds, result_));
  runtime_.database().commit(statements);
  try {
    runtime_.database().tidy();
  } catch (const Error& error) {
    runtime_.context().listener.warn("warehouse", fmt("its files were not compacted: {}", error.what()));
  }
  return result_;
}

void require_file(const Context& context) {
  if (context.project.cluster || !std::filesystem::exists(context.project.warehouse))
    Runtime(context, Access::Read).require_file();
}

}  // namespace granary::runtime
