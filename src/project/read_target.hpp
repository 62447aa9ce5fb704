#pragma once

#include "project/settings.hpp"

namespace granary::project {

// An entry of `publish`. Its `tables` are matched later, against the graph.
Target read_target(const Setting& entry, const Project& project);

}  // namespace granary::project
