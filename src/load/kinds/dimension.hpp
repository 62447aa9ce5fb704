#pragma once

#include "load/kinds/kind_loader.hpp"

namespace granary::load {

// The feeds of a dimension's sources are histories, and a parent's is its rows.
const KindLoader& dimension_loader();

}  // namespace granary::load
