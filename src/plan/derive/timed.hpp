#pragma once

#include "sql/rel.hpp"

namespace granary::plan {

// Rows, and the two of their columns that say when each holds.
struct Timed {
  sql::Rel rows;
  std::string from;
  std::string until;
};

}  // namespace granary::plan
