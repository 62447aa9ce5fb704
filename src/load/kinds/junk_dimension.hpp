#pragma once

#include "load/kinds/kind_loader.hpp"

namespace granary::load {

// A junk dimension has no query. It is shaped before the facts load, they add their combinations to it, and afterwards
// those that no fact uses any more are retired.
const KindLoader& junk_dimension_loader();

}  // namespace granary::load
