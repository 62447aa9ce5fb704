#pragma once

#include "load/operators/refresh.hpp"

// The rolling window of a fact with `keep`.
namespace granary::load {

// Deletes the rows that have grown too old, if the tally says that there may be any, and brings it up to date.
// `afresh` says that the draft has just been computed whole. Whether it looked for any.
bool expire(engine::ScratchSpace& scratch, const plan::BoundModel& model, const plan::Clock& clock, Draft& draft,
            bool afresh);

}  // namespace granary::load
