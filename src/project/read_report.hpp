#pragma once

#include "project/settings.hpp"

namespace granary::project {

// An entry of `reports`. The project has its sources already.
Report read_report(const Setting& entry, const Project& project);

}  // namespace granary::project
