#pragma once

#include "load/runner.hpp"
#include "plan/load_plan.hpp"

namespace granary::load {

// Stores the plan's timeline, if it has one, deriving it in other ways if it fails. If all of it is wanted and only
// past rows make it fail, the error says so.
void store_history(Runner& runner, plan::LoadPlan& plan, const plan::BoundModel& model);

}  // namespace granary::load
