#include "runtime/publication.hpp"

#include <algorithm>
#include <utility>

#include "load/operators/surrogates.hpp"
#include "sql/print.hpp"
#include "sql/walk.hpp"

namespace granary::runtime {
namespace {

class Publisher {
 public:
  Publisher(Runtime& runtime, const LoadedModels& models, const LoadOptions& options)
      : runtime_(runtime), state_(runtime.catalog()), models_(models), options_(options) {}

  sql::Statements run() && {
    for (const auto& [name, model] : models_) {
      if (goes(model)) {
        drop(model.draft);
      } else if (model.draft.exists() || model.result) {
        publish(model);
      }
    }
    for (const sql::TableName& table : runtime_.graph().sources())
      state_.load.sources[catalog::key_of(table)] = runtime_.mark_of_source(table);
    for (const plan::Node* node : runtime_.graph().order()) {
      if (models_.at(catalog::key_of(node->name())).is_intact()) note_seen(*node);
    }
    state_.load.clock = options_.clock.utc;
    state_.load.loaded_batch = state_.load.batch;
    return with_views();
  }

 private:
  bool goes(const LoadedModel& model) const {
    const auto refers_to_it = [&](const auto& other) {
      return other.second.node != nullptr && other.second.draft.exists() &&
             std::ranges::any_of(other.second.draft.layout.roles, [&](const plan::Role& role) {
               return catalog::key_of(role.dimension) == catalog::key_of(model.draft.table());
             });
    };
    return options_.drops_orphans && model.node == nullptr && std::ranges::none_of(models_, refers_to_it);
  }

  void drop(const load::Draft& draft) {
    const std::string name = catalog::key_of(draft.table());
    state_.load.as_of.erase(name);
    if (!draft.layout.has_surrogates()) {
      state_.models.erase(name);
    } else if (draft.exists()) {
      tables_.emplace_back(
          sql::Insert{format::retired_keys_table.name, load::retired_keys(draft.table(), draft.layout, draft.rows())});
      state_.models[name].exists = false;
      state_.models[name].tally.has_retired_keys = true;
    }
    if (draft.exists()) tables_.emplace_back(sql::Drop{draft.table()});
  }

  void publish(const LoadedModel& model) {
    const load::Draft& draft = model.draft;
    sql::append(tables_, load::retirement(draft));
    sql::append(tables_, draft.publication());
    catalog::ModelState& state = state_.models[catalog::key_of(draft.table())];
    state.table = draft.table();
    state.exists = draft.exists();
    state.layout = draft.layout;
    state.tally = draft.tally;
    if (draft.is_changed()) {
      state.version = state_.load.runs;
      state.stamp = std::max<int64_t>(state.stamp + 1, wall_clock().time_since_epoch().count());
    }
    if (model.is_intact()) state.rebuild_because.clear();
    if (model.lost_keys) state.rebuild_because = lost_keys_reason;
    if (!model.result) return;
    state.is_broken = model.result->status == StepStatus::Broken;
    state.error = model.result->error;
  }

  void note_seen(const plan::Node& node) {
    catalog::ModelState& state = state_.models.at(catalog::key_of(node.name()));
    state.fingerprint = node.fingerprint;
    state.derived_in = format::version;
    state.clock_reading = plan::clock_reading(node.query, options_.clock);
    state.seen.clear();
    for (const sql::TableName& feed : node.feeds) {
      const bool is_source = runtime_.graph().find(feed) == nullptr;
      state.seen[catalog::key_of(feed)] =
          is_source ? state_.load.sources.at(catalog::key_of(feed)) : catalog::Mark{state_.of(feed).version};
    }
    std::map<std::string, Instant>& as_of = state_.load.as_of;
    Instant oldest = options_.clock.utc;
    for (const sql::TableName& input : node.reads) {
      const bool is_source = runtime_.graph().find(input) == nullptr;
      oldest = std::min(oldest, is_source ? runtime_.store().status(input).collected_at.value_or(oldest)
                                          : as_of[catalog::key_of(input)]);
    }
    as_of[catalog::key_of(node.name())] = oldest;
  }

  sql::Statements with_views() {
    sql::Statements statements;
    const std::map<std::string, sql::CreateView> wanted = role_views(runtime_);
    std::map<std::string, std::string>& stored = state_.load.views;
    std::erase_if(stored, [&](const auto& view) {
      if (!wanted.contains(view.first)) statements.emplace_back(sql::Drop{{"dw", view.first}, true});
      return !wanted.contains(view.first);
    });
    sql::append(statements, tables_);
    for (const auto& [name, view] : wanted) {
      // A view is bound to its table's types, so it is made again with a new table too.
      const bool is_rebuilt = models_.at(catalog::key_of(sql::scans(view.rows).front()->table)).draft.is_new();
      const std::string definition = digest(sql::to_duckdb(view));
      if (std::exchange(stored[name], definition) != definition || is_rebuilt || !options_.full_because.empty())
        statements.emplace_back(view);
    }
    return statements;
  }

  Runtime& runtime_;
  catalog::Catalog& state_;
  const LoadedModels& models_;
  const LoadOptions& options_;
  sql::Statements tables_;
};

}  // namespace

sql::Statements publication(Runtime& runtime, const LoadedModels& models, const LoadOptions& options) {
  return Publisher(runtime, models, options).run();
}

std::map<std::string, sql::CreateView> role_views(Runtime& runtime) {
  const catalog::Catalog& state = runtime.catalog();
  std::vector<plan::RoleView> views = runtime.graph().views();
  for (const auto& [name, model] : state.models) {
    for (const plan::Role& role : model.layout.roles) {
      if (const auto view = plan::role_view(role.name, role.dimension)) views.push_back(*view);
    }
  }
  std::map<std::string, sql::CreateView> wanted;
  for (const plan::RoleView& view : views) {
    const catalog::ModelState& dimension = state.of(view.dimension);
    if (!dimension.exists || state.of(view.view).exists) continue;
    wanted.try_emplace(lower(view.view.name), view.view, view.rows(sql::names_of(dimension.layout.columns)));
  }
  return wanted;
}

std::vector<StepResult> step_results(const plan::Graph& graph, const LoadedModels& models) {
  std::vector<StepResult> results;
  for (const plan::Node* node : graph.order()) {
    const LoadedModel& model = models.at(catalog::key_of(node->name()));
    if (!model.result && !model.draft.is_changed()) continue;
    StepResult result = model.result.value_or(StepResult{.name = node->name().text()});
    // The new keys that a failed step's table may have been given are not that step's work.
    const load::ChangeCounts counts = model.result && !model.is_intact() ? load::ChangeCounts{} : model.draft.counts();
    result.inserted = counts.inserted;
    result.updated = counts.updated;
    result.deleted = counts.deleted;
    if (result.status == StepStatus::Unchanged && model.draft.is_changed()) {
      result.status = StepStatus::Done;  // by new keys or inferred members alone
      result.strategy = "incremental";
    }
    // A pipe may carry keys whose rows turn out the same, so only the outcome shows that nothing new reached it.
    if (result.strategy == "incremental" && !model.draft.is_changed()) {
      result.status = StepStatus::Unchanged;
      result.strategy.clear();
    }
    results.push_back(std::move(result));
  }
  return results;
}

}  // namespace granary::runtime
