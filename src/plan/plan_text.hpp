#pragma once

#include "plan/load_plan.hpp"
#include "sql/script.hpp"

namespace granary::plan {

// For people to read: the stages that the plan can need, what its guards decide, and what is written to the table.
std::string text_of(const LoadPlan& plan, const CurrentTable& table, sql::Script& script);

}  // namespace granary::plan
