#pragma once

#include <list>
#include <mutex>

#include "history/log_positions.hpp"
#include "history/store.hpp"
#include "history/table_update.hpp"

// What store.cpp and steps.cpp share. The second runs updates as steps: apart, together or in parallel.
namespace granary::history {

struct Store::Impl {
  // The tables that share a connector: those of a database, and so its snapshot, or else one.
  struct Task {
    std::vector<sql::TableName> tables;
    std::vector<StepResult> results;
    std::list<TableUpdate> waiting;  // in their place, if its commit is left to the end of the collect
  };
  // The tasks that share a few threads: those of a database or an API, or all that read files.
  using Lane = std::vector<Task>;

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

  LogPositions log_of(const project::Source& source, sources::Connector& connector) const {
    return {source,      connector, all_states(), [this](const sql::TableName& table) { return state_of(table); },
            detached_at, listener};
  }

  // Does part of the work of these updates' steps, which any failure breaks.
  static void work_on(const std::vector<TableUpdate*>& updates, const std::function<void()>& work);

  void commit_sealed(engine::Database& session, std::vector<TableUpdate*> updates);

  // Runs a change as a step.
  StepResult attempt(const sql::TableName& table, engine::Database& session,
                     const std::function<void(TableUpdate&)>& change);

  // All tables of a collect are seen at one instant, which is after that of any collect before.
  Instant seen_at(Instant clock) const;

  void start(TableUpdate& update, const CollectOptions& options, Instant seen) const;

  void mark_broken(const sql::TableName& table, engine::Database& session, const std::string& error);

  // It records the errors of those that broke.
  void commit_collected(engine::Database& session, const std::vector<TableUpdate*>& updates);

  // They commit together, so that no crash parts the tables of a source's transaction.
  void collect_together(Task& task, engine::Database& session, const CollectOptions& options, Instant seen);

  // Of tables that have left the project, and with them the last `log` table of their source.
  void warn_of_forgotten_slots() const;

  std::vector<Lane> lanes_for(const std::vector<sql::TableName>& names) const;
};

}  // namespace granary::history
