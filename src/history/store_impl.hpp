#pragma once

#include "history/extract/log_keeper.hpp"
#include "history/job.hpp"
#include "history/store.hpp"

// What store.cpp and steps.cpp share. The second runs jobs as steps: apart, together or in parallel.
namespace granary::history {

struct Store::Impl {
  struct Table {
    Settings settings;
    TableState& state;
  };

  engine::Database& database;
  const project::Project& project;
  Listener& listener;
  std::string detached_at;
  std::map<std::string, TableState> states;  // of the project's tables too, so that threads add no entries
  std::map<sql::TableName, Table> tables;
  std::map<const project::Source*, std::unique_ptr<sources::Connector>> asked;  // by retained_bytes()

  Impl(engine::Database& session, const project::Project& declared, Listener& events, const format::Records& records,
       std::string place)
      : database(session),
        project(declared),
        listener(events),
        detached_at(std::move(place)),
        states(load_states(session, records)) {
    for (const project::Source& source : project.sources) {
      for (const project::SourceTable& table : source.tables) {
        tables.emplace(table.name, Table{{project, source, table}, states[state_name(table.name)]});
      }
    }
  }

  LogKeeper log_of(const project::Source& source, sources::Connector& connector) const {
    return {source, connector, states, detached_at, listener};
  }

  // Does part of the work of these jobs' steps, which any failure breaks.
  static void work_on(const std::vector<Job*>& jobs, const std::function<void()>& work);

  void commit_sealed(engine::Database& session, std::vector<Job*> jobs) const;

  // Runs a change as a step.
  StepResult attempt(const Table& table, engine::Database& session, const std::function<void(Job&)>& change) const;

  // All tables of a collect are seen at one instant, which is after that of any collect before.
  Instant seen_at(Instant clock) const;

  void start(Job& job, const CollectOptions& options, Instant seen) const;

  void mark_broken(const Table& table, engine::Database& session, const std::string& error) const;

  // Tables of one source. They commit together, so that no crash parts the tables of a source's transaction.
  std::vector<StepResult> collect_together(const std::vector<sql::TableName>& names, engine::Database& session,
                                           const CollectOptions& options, Instant seen) const;

  // Of tables that have left the project, and with them the last `log` table of their source.
  void warn_of_forgotten_slots() const;

  // Tables of one database share a connector, and so a snapshot. Each other table is a task of its own.
  std::vector<std::vector<size_t>> tasks_for(const std::vector<sql::TableName>& names) const;
};

}  // namespace granary::history
