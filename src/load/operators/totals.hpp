#pragma once

#include "load/operators/refresh.hpp"

// A shortcut for a model that is one GROUP BY of counts, exact sums, least and greatest values. A pipe reads each
// touched group whole; here the stored totals are adjusted by the changed rows alone. The few groups where that can't
// tell the result, as when a sum reaches zero or the least value leaves, are computed again in the usual way.
namespace granary::load {

bool has_adjustable_totals(const plan::BoundModel& model);

// None, with the draft untouched, if these changes can't be followed that way.
std::optional<Outcome> adjust_totals(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Inputs& inputs,
                                     Draft& draft);

}  // namespace granary::load
