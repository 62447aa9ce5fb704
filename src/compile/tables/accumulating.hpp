#pragma once

#include "compile/tables/refresh.hpp"

namespace granary::compile {

// What stands for the beginning of time, as a TIMESTAMP's text: the earliest first collect of the sources that have an
// opening balance or, if the key comes from some of those, of just them. Empty if there is none.
std::string first_collect(Workbench& bench, const BoundModel& model, const Inputs& inputs);

// The query's rows now, each with its milestones, for the keys that `only` picks or for all.
sql::Rel with_milestones(Evaluator& evaluator, BoundModel model, const Restriction* only,
                         const std::string& first_collect);

}  // namespace granary::compile
