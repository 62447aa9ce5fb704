#pragma once

#include "history/settings.hpp"
#include "runtime/runtime.hpp"

namespace granary::analysis {

// How much the sources hold and how long a refresh takes, going by what the warehouse has collected and timed.
class Volumes {
 public:
  explicit Volumes(runtime::Runtime& runtime);

  // These throw for a table that has not been collected.
  int64_t rows(const sql::TableName& table) const;
  // Those whose `changed_at` is after the clock less `length`, up to and including the clock.
  int64_t rows_changed(const sql::TableName& table, const Duration& length);

  // Of a collect and its load. It is never zero.
  std::chrono::microseconds cycle_duration() const;

 private:
  const history::TableState& state_of(const sql::TableName& table) const;

  runtime::Runtime& runtime_;
  std::map<std::string, history::TableState> states_;
  std::map<std::pair<sql::TableName, Instant>, int64_t> counted_;
};

}  // namespace granary::analysis
