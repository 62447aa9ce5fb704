#pragma once

#include "project/project.hpp"
#include "project/settings.hpp"

namespace granary::project {

// Sets the project's `warehouse` and `cluster`, from its settings and then from GRANARY_WAREHOUSE.
void read_warehouse(const Settings& settings, Project& project);

// A project with nothing but those two, however wrong the rest of it is.
Project read_warehouse_alone(const std::filesystem::path& folder);

}  // namespace granary::project
