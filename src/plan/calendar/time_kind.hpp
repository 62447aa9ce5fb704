#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace granary::plan {

// What a TIMESTAMP stands for, in a project whose zone is not UTC. Where two meet, the later one here wins. The numbers
// are part of the warehouse's format.
enum class TimeKind : uint8_t {
  None = 0,     // the value holds no timestamp
  Elapsed = 1,  // nor does this: it is an interval of so many hours, whatever the calendar says
  Fixed = 2,    // it is read as it stands: the SQL gave it a zone, or it is an end of time
  Wall = 3,     // a time on a wall clock that the SQL spelled, or worked out in a zone that it named
  Local = 4,    // the project's wall clock, taken from an instant
  Instant = 5,  // in UTC
  Bound = 6,    // an instant, or an end of time: `valid_from` and `valid_to`
  Unknown = 7,
};

// For a table's columns that hold timestamps other than instants.
using TimeKinds = std::map<std::string, TimeKind>;

}  // namespace granary::plan
