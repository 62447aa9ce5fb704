#pragma once

#include <mutex>

#include "history/extract/log_keeper.hpp"
#include "history/job.hpp"
#include "history/store.hpp"

// What store.cpp and steps.cpp share. The second runs jobs as steps: apart, together or in parallel.
namespace granary::history {

struct Store::Impl {
  engine::Database& database;
  const project::Project& project;
  Listener& listener;
  Commit commit_states;
  std::string detached_at;
  std::map<sql::TableName, Settings> tables;
  std::map<const project::Source*, std::unique_ptr<sources::Connector>> asked;  // by retained_bytes()

  mutable std::mutex mutex;  // for `states`, as tables are collected side by side
  States states;

  // A blank one for a table that was never collected.
  std::shared_ptr<const TableState> state_of(const sql::TableName& table) const;
  States all_states() const;

  // The only way in which a state changes.
  void commit(engine::Engine& session, const sql::Statements& statements, const States& changed);

  LogKeeper log_of(const project::Source& source, sources::Connector& connector) const {
    return {source,      connector, all_states(), [this](const sql::TableName& table) { return state_of(table); },
            detached_at, listener};
  }

  // Does part of the work of these jobs' steps, which any failure breaks.
  static void work_on(const std::vector<Job*>& jobs, const std::function<void()>& work);

  void commit_sealed(engine::Database& session, std::vector<Job*> jobs);

  // Runs a change as a step.
  StepResult attempt(const sql::TableName& table, engine::Database& session, const std::function<void(Job&)>& change);

  // All tables of a collect are seen at one instant, which is after that of any collect before.
  Instant seen_at(Instant clock) const;

  void start(Job& job, const CollectOptions& options, Instant seen) const;

  void mark_broken(const sql::TableName& table, engine::Database& session, const std::string& error);

  // Tables of one source. They commit together, so that no crash parts the tables of a source's transaction.
  std::vector<StepResult> collect_together(const std::vector<sql::TableName>& names, engine::Database& session,
                                           const CollectOptions& options, Instant seen);

  // The tables that had nothing to commit share one statement.
  void note_idle(const std::vector<StepResult>& results, const std::vector<sql::TableName>& names, Instant clock,
                 Instant seen);

  // Of tables that have left the project, and with them the last `log` table of their source.
  void warn_of_forgotten_slots() const;

  // Tables of one database share a connector, and so a snapshot. Each other table is a task of its own.
  std::vector<std::vector<size_t>> tasks_for(const std::vector<sql::TableName>& names) const;
};

}  // namespace granary::history
