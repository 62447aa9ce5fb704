#pragma once

#include "project/settings.hpp"

namespace granary::project {

// The `publish` sections. Their `tables` are matched later, against the graph.
void read_targets(const std::vector<Settings>& files, Project& project);

}  // namespace granary::project
