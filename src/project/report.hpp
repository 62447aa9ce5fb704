#pragma once

#include <optional>

#include "base/error.hpp"
#include "base/time.hpp"
#include "sql/schema.hpp"

namespace granary::project {

// How much of a source table a live report reads, back from the clock.
struct Window {
  sql::TableName table;
  Duration length;
  Location where;
};

struct Report {
  Text name;
  Text sql;                  // against the warehouse
  std::optional<Text> live;  // the same question, put to the sources
  std::vector<Window> windows;
  std::optional<Duration> freshness;
  double runs_per_day = 1;
};

}  // namespace granary::project
