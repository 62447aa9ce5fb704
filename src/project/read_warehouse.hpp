#pragma once

#include "project/project.hpp"
#include "project/settings.hpp"

namespace granary::project {

// Sets the project's `warehouse` and `cluster`, from its settings and then from GRANARY_WAREHOUSE.
void read_warehouse(const Settings& settings, Project& project);

}  // namespace granary::project
