#pragma once

#include "plan/load_plan.hpp"

// A shortcut for a model that is one GROUP BY of counts, exact sums, least and greatest values. A pipe reads each
// touched group whole; here the stored totals are adjusted by the changed rows alone. The few groups where that can't
// tell the result, as when a sum reaches zero or the least value leaves, are computed again in the usual way.
namespace granary::plan {

bool has_adjustable_totals(const BoundModel& model);

// None if a changed input lies beneath another group, a window or a LIMIT.
std::optional<LoadPlan> adjusting_totals(const LoadRequest& request);

}  // namespace granary::plan
