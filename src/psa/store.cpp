#include "psa/store.hpp"

#include <algorithm>
#include <list>

#include "base/parallel.hpp"
#include "psa/collect.hpp"
#include "psa/feeds.hpp"
#include "psa/log_keeper.hpp"
#include "psa/markers.hpp"
#include "psa/quarantine.hpp"
#include "psa/rules.hpp"
#include "psa/snapshots.hpp"
#include "psa/write.hpp"

namespace granary::psa {
namespace {

using project::Extract;

std::string position_of(const TableState& state) {
  if (!state.log_position.empty()) return state.log_position.substr(0, state.log_position.find('\n'));
  if (state.reads.empty()) return {};
  const Read& last = state.reads.back();
  if (last.extract == Extract::Watermark) {
    return last.watermark ? fmt("{} = {}", state.watermark_column, *last.watermark) : "";
  }
  std::set<std::string_view> names;
  for (const Read& read : state.reads) {
    if (last.extract != Extract::Full || read.batch == last.batch) names.insert(read.part.name);
  }
  return names.size() == 1 ? last.part.name : fmt("{} files, up to {}", names.size(), *names.rbegin());
}

Names untyped_columns(const TableState& state) {
  Names names;
  for (const StoredColumn& column : state.columns) {
    if (!column.settled && !column.excluded && column.mapped_type.empty()) names.push_back(column.name);
  }
  return names;
}

}  // namespace

struct Store::Impl {
  struct Table {
    Settings settings;
    TableState& state;
  };

  engine::DuckDb& database;
  const project::Project& project;
  Listener& listener;
  std::map<std::string, TableState> states;  // of the project's tables too, so that threads add no entries
  std::map<sql::TableName, Table> tables;
  std::map<const project::Source*, std::unique_ptr<sources::Connector>> asked;  // by retained_bytes()

  Impl(engine::DuckDb& session, const project::Project& declared, Listener& events)
      : database(session), project(declared), listener(events), states(load_states(session)) {
    for (const project::Source& source : project.sources) {
      for (const project::SourceTable& table : source.tables) {
        tables.emplace(table.name, Table{{project, source, table}, states[state_name(table.name)]});
      }
    }
  }

  // Does part of the work of these jobs' steps, which any failure breaks.
  static void work_on(const std::vector<Job*>& jobs, const std::function<void()>& work) {
    const auto start = std::chrono::steady_clock::now();
    try {
      work();
    } catch (const std::runtime_error& error) {
      for (Job* job : jobs) {
        job->result = {.name = job->result.name, .status = StepStatus::Broken, .error = error.what()};
        job->sealed = false;
      }
    }
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    for (Job* job : jobs) job->result.seconds += taken.count() / static_cast<double>(jobs.size());
  }

  void commit_sealed(engine::DuckDb& session, std::vector<Job*> jobs) const {
    std::erase_if(jobs, [](const Job* job) { return !job->sealed; });
    work_on(jobs, [&] { commit(session, jobs); });
    for (Job* job : jobs) {
      if (job->sealed) tables.at(job->settings.name()).state = std::move(job->state);
    }
  }

  // Runs a change as a step.
  StepResult attempt(const Table& table, engine::DuckDb& session, const std::function<void(Job&)>& change) const {
    Job job(table.settings, table.state, session, listener);
    work_on({&job}, [&] { change(job); });
    commit_sealed(session, {&job});
    return job.result;
  }

  // All tables of a collect are seen at one instant, which is after that of any collect before.
  Instant seen_at(Instant clock) const {
    for (const auto& [name, state] : states) {
      if (state.seen) clock = std::max(clock, *state.seen + std::chrono::microseconds(1));
    }
    return clock;
  }

  static void start(Job& job, const CollectOptions& options, Instant seen) {
    job.batch = options.batch;
    job.clock = options.clock;
    job.seen = seen;
    job.allow_deletes = options.allow_deletes;
  }

  void mark_broken(const Table& table, engine::DuckDb& session, const std::string& error) const {
    attempt(table, session, psa::rejudge);
    table.state.error = error;
    session.execute(save_state(table.settings.name(), table.state));
    table.state.has_row = true;
  }

  // Tables of one source. They commit together, so that no crash parts the tables of a source's transaction.
  std::vector<StepResult> collect_together(const std::vector<sql::TableName>& names, engine::DuckDb& session,
                                           const CollectOptions& options, Instant seen) const {
    const project::Source& source = tables.at(names.front()).settings.source;
    const std::unique_ptr<sources::Connector> connector = sources::connect(project, source, session);
    LogKeeper log(source, *connector, states, listener);
    if (!options.live) log.follow(names);
    std::list<Job> jobs;
    std::vector<Job*> all;
    for (const sql::TableName& name : names) {
      const Table& table = tables.at(name);
      Job& job = *all.emplace_back(&jobs.emplace_back(table.settings, table.state, session, listener));
      listener.step_started(name.text());
      start(job, options, seen);
      work_on({&job}, [&] {
        if (table.settings.table.extract == Extract::None) {
          psa::retire(job);
        } else {
          psa::collect(job, *connector, options);
        }
      });
      listener.step_ended(name.text());
    }
    commit_sealed(session, all);
    std::vector<StepResult> results;
    for (const Job& job : jobs) {
      if (job.result.status == StepStatus::Broken)
        mark_broken(tables.at(job.settings.name()), session, job.result.error);
      results.push_back(job.result);
    }
    log.settle();
    return results;
  }

  // Of tables that have left the project, and with them the last `log` table of their source.
  void warn_of_forgotten_slots() const {
    for (const auto& [name, state] : states) {
      const auto keeps_it_moving = [&](const auto& entry) {
        return !entry.second.state.log_position.empty() && name.starts_with(lower(entry.first.schema) + ".");
      };
      if (state.log_position.empty() || std::ranges::any_of(tables, keeps_it_moving)) continue;
      listener.warn(name,
                    fmt("it has left the project at {}, which holds back the server's log; `granary reset {} --yes` "
                        "drops the slot, and so does a run with `extract: none`, which keeps the history",
                        position_of(state), name));
    }
  }

  // Tables of one database share a connector, and so a snapshot. Each other table is a task of its own.
  std::vector<std::vector<size_t>> tasks_for(const std::vector<sql::TableName>& names) const {
    std::vector<std::vector<size_t>> tasks;
    std::map<const project::Source*, size_t> shared;
    for (size_t i = 0; i < names.size(); ++i) {
      const project::Source& source = tables.at(names[i]).settings.source;
      const size_t task =
          sources::is_database(source) ? shared.try_emplace(&source, tasks.size()).first->second : tasks.size();
      tasks.resize(std::max(tasks.size(), task + 1));
      tasks[task].push_back(i);
    }
    // The biggest tables go first, so that the small ones fill in beside them.
    std::ranges::stable_sort(tasks, std::greater(),
                             [&](const auto& task) { return tables.at(names[task[0]]).state.rows; });
    return tasks;
  }

  sql::Rel replayed(const Table& table, Batch through) const {
    return psa::replayed(*database.connect(), table.settings, table.state, through);
  }
};

sql::Statements Store::creation() {
  sql::Statements all = create_state_tables();
  for (const sql::Statements& more : {create_quarantine(), create_copy_keys()})
    all.insert(all.end(), more.begin(), more.end());
  return all;
}

Store::Store(engine::DuckDb& database, const project::Project& project, Listener& listener)
    : impl_(std::make_unique<Impl>(database, project, listener)) {}

Store::~Store() = default;

void Store::validate() const {
  std::map<std::string, sql::TableName> stored;
  for (const auto& [name, table] : impl_->tables) {
    const auto [other, is_new] = stored.try_emplace(lower(versions_table(name).name), name);
    if (!is_new) {
      throw invalid(table.settings.table.where,
                    fmt("{} and {} would share {}", name.text(), other->second.text(), versions_table(name).text()),
                    "rename one of them");
    }
    psa::validate(table.settings, table.state, impl_->database);
  }
}

TableStatus Store::status(const sql::TableName& table) const {
  const auto& [settings, state] = impl_->tables.at(table);
  return {
      .collected = state.collected,
      .error = state.error,
      .columns = mirror_columns(state),
      .unique = state.collected ? unique_columns(settings, state) : Names{},
      .untyped = untyped_columns(state),
      .rows = state.rows,
      .generation = state.generation,
      .changed_batch = state.changed_batch,
      .purged_through = state.purged_through,
      .rejudge_due = is_rejudge_due(settings, state),
      .collected_at = state.collected_at,
      .position = position_of(state),
      .quarantined = state.quarantined,
  };
}

std::vector<StepResult> Store::collect(const std::vector<sql::TableName>& tables, const CollectOptions& options) {
  const Instant seen = impl_->seen_at(options.clock);
  const std::vector<std::vector<size_t>> tasks = impl_->tasks_for(tables);
  std::vector<StepResult> results(tables.size());
  std::vector<std::unique_ptr<engine::DuckDb>> sessions(impl_->database.workers());
  for_each_parallel(tasks.size(), sessions.size(), [&](size_t task, size_t worker) {
    if (worker > 0 && !sessions[worker]) sessions[worker] = impl_->database.connect();
    engine::DuckDb& session = worker == 0 ? impl_->database : *sessions[worker];
    std::vector<sql::TableName> names;
    for (const size_t index : tasks[task]) names.push_back(tables[index]);
    const std::vector<StepResult> together = impl_->collect_together(names, session, options, seen);
    for (size_t i = 0; i < names.size(); ++i) results[tasks[task][i]] = together[i];
  });
  impl_->warn_of_forgotten_slots();
  // The tables that had nothing to commit share one statement.
  Names idle;
  for (size_t i = 0; i < tables.size(); ++i) {
    TableState& state = impl_->tables.at(tables[i]).state;
    if (results[i].status == StepStatus::Broken || state.seen == seen) continue;
    idle.push_back(state_name(tables[i]));
    state.collected_at = options.clock;
    state.seen = seen;
    state.error.clear();
  }
  if (!idle.empty()) impl_->database.execute(save_collect_time(idle, options.clock, seen));
  return results;
}

std::optional<int64_t> Store::retained_bytes(const sql::TableName& table) const {
  const auto& [settings, state] = impl_->tables.at(table);
  if (state.log_position.empty()) return std::nullopt;
  std::unique_ptr<sources::Connector>& connector = impl_->asked[&settings.source];
  if (!connector) connector = sources::connect(impl_->project, settings.source, impl_->database);
  return LogKeeper(settings.source, *connector, impl_->states, impl_->listener).retained_bytes(table);
}

StepResult Store::rejudge(const sql::TableName& table) {
  return impl_->attempt(impl_->tables.at(table), impl_->database, psa::rejudge);
}

std::vector<StepResult> Store::retry_quarantined(const std::vector<sql::TableName>& tables,
                                                 const CollectOptions& options) {
  const Instant seen = impl_->seen_at(options.clock);
  std::vector<StepResult> results;
  for (const sql::TableName& table : tables) {
    const StepResult judged = rejudge(table);
    results.push_back(judged.status == StepStatus::Broken
                          ? judged
                          : impl_->attempt(impl_->tables.at(table), impl_->database, [&](Job& job) {
                              Impl::start(job, options, seen);
                              job.result.status = judged.status;
                              retry(job);
                            }));
  }
  return results;
}

void Store::assume_types(const sql::TableName& table, const sql::Columns& columns) {
  const StepResult result = impl_->attempt(impl_->tables.at(table), impl_->database, [&](Job& job) {
    for (const std::string& name : untyped_columns(job.state))
      job.state.column(name)->type = sql::find_column(columns, name)->type;
    rewrite(job);
  });
  if (result.status == StepStatus::Broken) throw failed(fmt("{}: {}", result.name, result.error));
}

void Store::purge(const sql::TableName& table, Instant clock) {
  if (!impl_->tables.at(table).settings.table.purge_after) return;
  const StepResult result =
      impl_->attempt(impl_->tables.at(table), impl_->database, [&](Job& job) { psa::purge(job, clock); });
  if (result.status == StepStatus::Broken) throw failed(fmt("can't purge {}: {}", result.name, result.error));
}

bool Store::reset(const sql::TableName& table) {
  const auto found = impl_->states.find(state_name(table));
  if (found == impl_->states.end()) return false;
  const std::string position = found->second.log_position;
  const TableState blank{
      .has_row = found->second.has_row, .seen = found->second.seen, .generation = found->second.generation + 1};
  sql::Statements statements{forget_reads(table), forget_quarantine(table), forget_copy_keys(table),
                             save_state(table, blank, count_quarantined(table))};
  if (found->second.collected)
    statements.insert(statements.end(), {sql::Drop{table, true}, sql::Drop{versions_table(table)}});
  impl_->database.commit(statements);
  found->second = blank;
  found->second.has_row = true;
  const auto source = std::ranges::find_if(
      impl_->project.sources, [&](const project::Source& each) { return same_name(each.name.value, table.schema); });
  if (source == impl_->project.sources.end() || source->type != project::SourceType::Postgres) {
    if (!position.empty()) impl_->listener.warn(table.text(), left_behind(position, "its source has left the project"));
    return true;
  }
  const std::unique_ptr<sources::Connector> connector = sources::connect(impl_->project, *source, impl_->database);
  LogKeeper(*source, *connector, impl_->states, impl_->listener).release(table, position);
  return true;
}

compile::TableShape Store::preview(const sql::TableName& table, bool with_values) const {
  const auto& [settings, state] = impl_->tables.at(table);
  Listener silent;
  Job job(settings, state, impl_->database, silent);
  psa::preview(job, *sources::connect(impl_->project, settings.source, impl_->database), with_values);
  return {mirror_columns(job.state), status(table).unique, untyped_columns(job.state)};
}

compile::Feed Store::mirror(const sql::TableName& table, std::optional<Batch> since) const {
  const auto& [settings, state] = impl_->tables.at(table);
  return mirror_feed(settings, state, since);
}

compile::Feed Store::history(const sql::TableName& table, std::optional<Batch> since) const {
  const auto& [settings, state] = impl_->tables.at(table);
  return history_feed(settings, state, since);
}

sql::Rel Store::replayed_mirror(const sql::TableName& table, Batch through) const {
  const Impl::Table& found = impl_->tables.at(table);
  return mirror_of(impl_->replayed(found, through), mirror_fields(found.settings, found.state));
}

sql::Rel Store::replayed_history(const sql::TableName& table, Batch through) const {
  const Impl::Table& found = impl_->tables.at(table);
  return history_of(impl_->replayed(found, through), mirror_fields(found.settings, found.state));
}

void Store::copy_from(const std::string& catalog, Batch through) {
  std::map<std::string, TableState> others = load_states(impl_->database, catalog);
  for (auto& [name, table] : impl_->tables) {
    const TableState& other = others[state_name(name)];
    if (!other.collected) continue;
    Job job(table.settings, other, impl_->database, impl_->listener);
    copy(job, catalog, through);
    if (!job.sealed) continue;
    commit(impl_->database, {&job});
    table.state = std::move(job.state);
  }
}

}  // namespace granary::psa
