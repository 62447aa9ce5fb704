#pragma once

#include "operations/operations.hpp"

// What each way of refreshing the warehouse would cost the sources.
namespace granary::analysis {

// On the sources, a day.
struct Cost {
  double queries = 0;
  double rows = 0;
};

struct ReportCost {
  std::string name;
  Cost cost;  // if it runs live
};

// What ties some reports to the sources.
struct Ties {
  int64_t connections = 0;  // pairs of a report and a source that it reads
  Names owners;             // of those sources; a source with none stands for itself
};

struct Option {
  std::string period;  // as it was written
  double period_hours = 0;
  bool is_incremental = false;  // for the tables that have a `changed_at` and that no report reads by window
  double lag_hours = 0;
  Cost cost;  // of its cycles, and of the reports that stay live
  Names in_warehouse;
  Names stale;  // it is not fresh enough for these, and they have no `live`
  Names live;
  Ties ties;  // of the latter
};

// A setting that a source or a table doesn't have yet.
struct Recommendation {
  std::string name;
  std::string setting;  // "every: 1h"
};

// A report that needs fresher data than any period gives.
struct Unserved {
  std::string report;
  Names tables;  // the sources under it, which would need `extract: log`
};

struct Advice {
  Cost direct;                      // with no warehouse
  std::vector<ReportCost> reports;  // those that have a live query, the heaviest first
  Ties ties;                        // with no warehouse
  Ties warehouse_ties;              // of the warehouse itself
  double cycle_seconds = 0;
  std::vector<Option> options;
  size_t best = 0;
  std::vector<Recommendation> settings;  // that would put the best into effect
  std::vector<Unserved> unserved;
};

// Each of `periods` may be a list with commas. Throws if a source table has not been collected.
Advice advise(const runtime::Context& context, const Names& periods);

}  // namespace granary::analysis
