#pragma once

#include <atomic>

#include "engine/trino/trino.hpp"

namespace granary::engine::trino {

// The cluster failed a statement.
class StatementError : public SqlError {
 public:
  StatementError(std::string error_name, const std::string& message, bool is_refusal)
      : SqlError(message, is_refusal, std::nullopt), name(std::move(error_name)) {}

  bool is_about_missing_table() const { return name == "TABLE_NOT_FOUND" || name == "SCHEMA_NOT_FOUND"; }

  std::string name;
};

// The cluster or the way to it failed, so it isn't known what became of a statement.
class Outage : public Error {
 public:
  explicit Outage(const std::string& cause, const std::string& mend = {}) : Error(Failure::Failed, cause, mend) {}
};

// Speaks Trino's client protocol, for one thread at a time. Cells are portable texts.
class Client {
 public:
  // `source` is how the cluster lists its statements.
  Client(const TrinoOptions& options, std::string source)
      : options_(options), source_(std::move(source)), http_(options.patience) {}

  // Each of `properties` is "name=value". Returns the number of rows written.
  int64_t run(const std::string& statement, const Names& properties = {},
              const std::function<void(const Row&)>& on_row = {});

  Rows read(const std::string& select);

  // From any thread: fails the statement that is running, and all later ones.
  void cancel() { is_cancelled_ = true; }

  // From now on it goes on after an interrupt, tries nothing twice and allows little time.
  void take_leave() { is_leaving_ = true; }

 private:
  class Exchange;

  const TrinoOptions& options_;
  std::string source_;
  HttpClient http_;
  std::atomic<bool> is_cancelled_ = false;
  bool is_leaving_ = false;
};

}  // namespace granary::engine::trino
