#pragma once

#include "runtime/loader.hpp"

namespace granary::runtime {

// For a command that writes, and must not create the warehouse.
void require_file(const Context& context);

struct Collecting {
  bool allow_deletes = false;
  bool reconcile = false;
};

// One command that writes: its phases, and its entry in the log.
class Run {
 public:
  // Throws if the project is invalid. `select` is as in RunOptions.
  Run(Runtime& runtime, std::string command, const Names& select);

  void collect(const Collecting& wanted);
  void collect(const plan::TableNames& tables, sources::Subscriptions& subscriptions);
  void retry_quarantined(const plan::TableNames& tables);

  // Leaves out these steps of the load, and the models that depend on them.
  void put_off(const Names& steps);

  // Ends the run, with or without a load.
  RunResult load(Instant clock, bool rebuild = false);
  RunResult finish();

  // Ends the run with just these steps of `publish`, or all for no names.
  RunResult publish(const Names& targets);

 private:
  plan::TableNames selected_sources() const;
  history::CollectOptions next_batch();
  void settle_sources(LoadOptions& options);
  RunResult commit_again(sql::Statements statements, Instant clock);
  RunResult commit(sql::Statements statements, Instant clock);

  Runtime& runtime_;
  std::string command_;
  std::set<sql::TableName> selected_;
  bool selects_all_;
  Names put_off_;
  RunResult result_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace granary::runtime
