#pragma once

#include "plan/kinds/kind.hpp"

// A junk dimension has no query. It is shaped before the facts load, they add their combinations to it, and afterwards
// those that no fact uses any more are retired.
namespace granary::plan {

const Kind& junk_dimension_kind();

}  // namespace granary::plan
