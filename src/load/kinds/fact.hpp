#pragma once

#include "load/operators/refresh.hpp"
#include "load/operators/roles.hpp"

namespace granary::load {

// What the passing of time alone asks of a snapshot or a rolling window.
struct ClockEffect {
  std::string reason;  // empty for nothing
  bool needs_all = false;
};

ClockEffect clock_effect(const project::Model& model, const plan::Tally& tally, const plan::Clock& clock);

// Members that the dimensions lack are inferred in their drafts. Unless the load is full, call rekey() first.
Outcome load_fact(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Inputs& inputs, Draft& draft,
                  const DimensionOf& dimension_of);

// Gives new keys to the rows whose versions this load displaced. It needs nothing but the table and its layout.
// If a role no longer fits its dimension, those rows get the unknown member, the table needs a full load, and the
// result says why. Otherwise it is empty.
std::string rekey(engine::ScratchSpace& scratch, Draft& draft, const DimensionOf& dimension_of);

}  // namespace granary::load
