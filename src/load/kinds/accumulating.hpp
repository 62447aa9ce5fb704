#pragma once

#include "load/operators/refresh.hpp"

namespace granary::load {

// What stands for the beginning of time, as a TIMESTAMP's text: the earliest first collect of the sources that have an
// opening balance or, if the key comes from some of those, of just them. Empty if there is none.
std::string first_collect(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Inputs& inputs);

// The query's rows now, each with its milestones, for the keys that `only` picks or for all.
sql::Rel with_milestones(plan::Evaluator& evaluator, plan::BoundModel model, const plan::Restriction* only,
                         const std::string& first_collect);

}  // namespace granary::load
