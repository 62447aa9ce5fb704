#pragma once

#include "project/settings.hpp"

namespace granary::project {

// The section `reports` of every file. The project has its sources already.
void read_reports(const std::vector<Settings>& files, Project& project);

}  // namespace granary::project
