#pragma once

#include "engine/trino/trino.hpp"
#include "project/project.hpp"

namespace granary::runtime {

// From the project's `cluster`. Throws an Error of kind Invalid for an address that won't do.
engine::TrinoOptions trino_options(const project::Project& project);

}  // namespace granary::runtime
