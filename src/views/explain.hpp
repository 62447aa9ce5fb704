#pragma once

#include "warehouse/operations.hpp"

// What `granary explain` and /api/explain show.
namespace granary::views {

std::string to_json(const warehouse::Explanation& explanation);

}  // namespace granary::views
