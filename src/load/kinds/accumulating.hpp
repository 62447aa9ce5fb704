#pragma once

#include "load/operators/refresh.hpp"

namespace granary::load {

// What stands for the beginning of time, as a TIMESTAMP's text: the earliest first collect of the sources that have an
// opening balance or, if the key comes from some of those, of just them. Empty if there is none.
std::string first_collect(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Inputs& inputs);

}  // namespace granary::load
