#pragma once

#include "load/operators/refresh.hpp"

// A junk dimension has no query. It is shaped before the facts load, they add their combinations to it, and afterwards
// those that no fact uses any more are retired.
namespace granary::load {

// Gives the draft the model's layout, keeping the rows and keys that it can.
void shape_junk(engine::ScratchSpace& scratch, const plan::BoundModel& model, Draft& draft);

// `facts` has all that refer to it. Unless `thorough`, only keys that their changes took away are looked for.
void retire_unused(engine::ScratchSpace& scratch, Draft& draft, const std::vector<const Draft*>& facts, bool thorough);

}  // namespace granary::load
