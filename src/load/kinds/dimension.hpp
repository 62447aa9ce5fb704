#pragma once

#include "load/operators/refresh.hpp"
#include "load/operators/roles.hpp"

namespace granary::load {

enum class Inferred : uint8_t { Keep, Drop };

// The sources' feeds are histories, and a parent's is its rows. Inferred members that are dropped come back, under
// their keys, if something still uses them.
Outcome load_dimension(engine::ScratchSpace& scratch, const plan::BoundModel& declared, Inputs inputs, Draft& draft,
                       Inferred inferred, const DimensionOf& dimension_of);

}  // namespace granary::load
