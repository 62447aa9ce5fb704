#pragma once

#include "compile/tables/refresh.hpp"

namespace granary::compile {

// When the first of the sources with an opening balance was first collected, as a TIMESTAMP's text.
std::string first_collect(Workbench& bench, const Inputs& inputs);

// The rows that a stored timeline ends with, each with its milestones.
sql::Rel with_milestones(const BoundModel& model, const sql::Rel& timeline, const std::string& first_collect);

}  // namespace granary::compile
