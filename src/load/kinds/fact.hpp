#pragma once

#include "load/kinds/kind_loader.hpp"

namespace granary::load {

// Members that the dimensions lack are inferred in their drafts. Unless the load is full, call rekey() first.
const KindLoader& fact_loader();

}  // namespace granary::load
