#pragma once

#include "plan/kinds/kind.hpp"

// A row for each minute of the day, with HHMM as its key.
namespace granary::plan {

const Kind& time_dimension_kind();

}  // namespace granary::plan
