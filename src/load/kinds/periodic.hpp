#pragma once

#include "load/operators/refresh.hpp"

namespace granary::load {

// Puts `rows` in the draft in place of `replaced`, or of all its rows if that is null. Returns their number.
using Merge = std::function<int64_t(const sql::Rel& rows, const sql::Rel& replaced, Draft& draft)>;

// What refresh() is to other models. The periods that the draft has are computed again for the keys that changed, from
// the first that a change bears on, and those that the clock has since reached are computed for all keys.
Outcome refresh_periods(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Inputs& inputs,
                        Draft& draft, const Merge& merge);

}  // namespace granary::load
