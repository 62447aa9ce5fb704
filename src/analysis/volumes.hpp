#pragma once

#include "psa/settings.hpp"
#include "warehouse/warehouse.hpp"

namespace granary::analysis {

// How much the sources hold and how long a refresh takes, going by what the warehouse has collected and timed.
class Volumes {
 public:
  explicit Volumes(warehouse::Warehouse& warehouse);

  // These throw for a table that has not been collected.
  int64_t rows(const sql::TableName& table) const;
  // Those whose `changed_at` is after the clock less `length`, up to and including the clock.
  int64_t rows_changed(const sql::TableName& table, const Duration& length);

  // Of a collect and its load. It is never zero.
  std::chrono::microseconds cycle_duration() const;

 private:
  const psa::TableState& state_of(const sql::TableName& table) const;

  warehouse::Warehouse& warehouse_;
  std::map<std::string, psa::TableState> states_;
  std::map<std::pair<sql::TableName, Instant>, int64_t> counted_;
};

}  // namespace granary::analysis
