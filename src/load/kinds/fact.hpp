#pragma once

#include "load/operators/refresh.hpp"
#include "load/operators/roles.hpp"

namespace granary::load {

// Members that the dimensions lack are inferred in their drafts. Unless the load is full, call rekey() first.
Outcome load_fact(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Inputs& inputs, Draft& draft,
                  const DimensionOf& dimension_of);

}  // namespace granary::load
