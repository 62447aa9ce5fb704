#include <algorithm>
#include <list>
#include <ranges>

#include "base/parallel.hpp"
#include "history/extract/log_keeper.hpp"
#include "history/intake/collect.hpp"
#include "history/store/write.hpp"
#include "history/store_impl.hpp"

namespace granary::history {

using project::Extract;

void Store::Impl::work_on(const std::vector<Job*>& jobs, const std::function<void()>& work) {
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

std::shared_ptr<const TableState> Store::Impl::state_of(const sql::TableName& table) const {
  static const auto blank = std::make_shared<const TableState>();
  const std::scoped_lock lock(mutex);
  const auto found = states.find(state_name(table));
  return found == states.end() ? blank : found->second;
}

States Store::Impl::all_states() const {
  const std::scoped_lock lock(mutex);
  return states;
}

void Store::Impl::commit(engine::Engine& session, const sql::Statements& statements, const States& changed) {
  commit_states(session, statements, changed);
  const std::scoped_lock lock(mutex);
  for (const auto& [name, state] : changed) states[name] = state;
}

void Store::Impl::commit_sealed(engine::Database& session, std::vector<Job*> jobs) {
  std::erase_if(jobs, [](const Job* job) { return !job->sealed; });
  if (jobs.empty()) return;
  const auto state_after = [](const Job& job) {
    return States::value_type{state_name(job.settings.name()), std::make_shared<const TableState>(job.state)};
  };
  sql::Statements statements;
  States changed;
  for (const Job* job : jobs) {
    sql::append(statements, job->statements);
    changed.insert(state_after(*job));
  }
  work_on(jobs, [&] { commit(session, statements, changed); });
  for (Job* job : jobs) {
    if (!job->sealed || !job->quarantine_touched) continue;
    work_on({job}, [&] {
      recount_quarantine(*job);
      commit(session, {}, {state_after(*job)});
    });
  }
}

StepResult Store::Impl::attempt(const sql::TableName& table, engine::Database& session,
                                const std::function<void(Job&)>& change) {
  Job job(tables.at(table), state_of(table), session, listener);
  work_on({&job}, [&] { change(job); });
  commit_sealed(session, {&job});
  return job.result;
}

Instant Store::Impl::seen_at(Instant clock) const {
  // A clock that was set back a little is waited out. One that was years ahead was wrong.
  const Instant horizon = wall_clock() + std::chrono::days(1);
  for (const auto& [name, state] : all_states()) {
    if (state->seen && *state->seen < horizon) clock = std::max(clock, *state->seen + std::chrono::microseconds(1));
  }
  return clock;
}

void Store::Impl::start(Job& job, const CollectOptions& options, Instant seen) const {
  job.batch = options.batch;
  job.clock = options.clock;
  job.seen = seen;
  // Rows that take effect when they are seen must follow those before them, even if a wrong clock dated those.
  if (job.before.extract() == Extract::Changes && job.before.identity.changed_at.empty())
    job.seen = std::max(seen, job.before.reads.back().seen + std::chrono::microseconds(1));
  job.detached_at = detached_at;
  job.allow_deletes = options.allow_deletes;
}

void Store::Impl::mark_broken(const sql::TableName& table, engine::Database& session, const std::string& error) {
  attempt(table, session, history::rejudge);
  auto state = std::make_shared<TableState>(*state_of(table));
  state->error = error;
  const sql::Statement saving = save_state(table, *state);
  state->has_row = true;
  commit(session, {saving}, {{state_name(table), state}});
}

std::vector<StepResult> Store::Impl::collect_together(const std::vector<sql::TableName>& names,
                                                      engine::Database& session, const CollectOptions& options,
                                                      Instant seen) {
  const project::Source& source = tables.at(names.front()).source;
  const std::unique_ptr<sources::Connector> connector =
      sources::connect(project, source, session, options.subscriptions);
  LogKeeper log = log_of(source, *connector);
  if (!options.live) log.follow(names);
  std::list<Job> jobs;
  std::vector<Job*> all;
  for (const sql::TableName& name : names) {
    Job& job = *all.emplace_back(&jobs.emplace_back(tables.at(name), state_of(name), session, listener));
    listener.step_started(name.text());
    start(job, options, seen);
    work_on({&job}, [&] {
      if (job.settings.table.extract == Extract::None) {
        history::retire(job);
      } else {
        history::collect(job, *connector, options);
      }
    });
    listener.step_ended(name.text());
  }
  commit_sealed(session, all);
  std::vector<StepResult> results;
  for (const Job& job : jobs) {
    if (job.result.status == StepStatus::Broken) mark_broken(job.settings.name(), session, job.result.error);
    results.push_back(job.result);
  }
  log.settle();
  return results;
}

void Store::Impl::warn_of_forgotten_slots() const {
  for (const auto& [name, state] : all_states()) {
    const auto keeps_it_moving = [&](const auto& entry) {
      return name.starts_with(lower(entry.first.schema) + ".") && !state_of(entry.first)->log_position.empty();
    };
    if (state->log_position.empty() || is_inherited(*state, detached_at) ||
        std::ranges::any_of(tables, keeps_it_moving))
      continue;
    listener.warn(name,
                  fmt("it has left the project at {}, which holds back the server's log; `granary reset {} --yes` "
                      "drops the slot, and so does a run with `extract: none`, which keeps the history",
                      first_line(state->log_position), name));
  }
}

std::vector<std::vector<size_t>> Store::Impl::tasks_for(const std::vector<sql::TableName>& names) const {
  std::vector<std::vector<size_t>> tasks;
  std::map<const project::Source*, size_t> shared;
  for (size_t i = 0; i < names.size(); ++i) {
    const project::Source& source = tables.at(names[i]).source;
    const size_t task =
        sources::is_database(source) ? shared.try_emplace(&source, tasks.size()).first->second : tasks.size();
    tasks.resize(std::max(tasks.size(), task + 1));
    tasks[task].push_back(i);
  }
  // The biggest tables go first, so that the small ones fill in beside them.
  std::ranges::stable_sort(tasks, std::greater(), [&](const auto& task) { return state_of(names[task[0]])->rows; });
  return tasks;
}

void Store::Impl::note_idle(const std::vector<StepResult>& results, const std::vector<sql::TableName>& names,
                            Instant clock, Instant seen) {
  States idle;
  for (size_t i = 0; i < names.size(); ++i) {
    if (results[i].status == StepStatus::Broken || state_of(names[i])->seen == seen) continue;
    auto state = std::make_shared<TableState>(*state_of(names[i]));
    state->collected_at = clock;
    state->seen = seen;
    state->error.clear();
    idle[state_name(names[i])] = std::move(state);
  }
  if (!idle.empty())
    commit(database, {save_collect_time(idle | std::views::keys | std::ranges::to<Names>(), clock, seen)}, idle);
}

std::vector<StepResult> Store::collect(const std::vector<sql::TableName>& tables, const CollectOptions& options) {
  const Instant seen = impl_->seen_at(options.clock);
  const std::vector<std::vector<size_t>> tasks = impl_->tasks_for(tables);
  std::vector<StepResult> results(tables.size());
  std::vector<std::unique_ptr<engine::Database>> sessions(impl_->database.workers());
  for_each_parallel(tasks.size(), sessions.size(), [&](size_t task, size_t worker) {
    if (worker > 0 && !sessions[worker]) sessions[worker] = impl_->database.connect();
    engine::Database& session = worker == 0 ? impl_->database : *sessions[worker];
    std::vector<sql::TableName> names;
    for (const size_t index : tasks[task]) names.push_back(tables[index]);
    const std::vector<StepResult> together = impl_->collect_together(names, session, options, seen);
    for (size_t i = 0; i < names.size(); ++i) results[tasks[task][i]] = together[i];
  });
  impl_->warn_of_forgotten_slots();
  impl_->note_idle(results, tables, options.clock, seen);
  return results;
}

}  // namespace granary::history
