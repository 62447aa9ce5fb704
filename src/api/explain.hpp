#pragma once

#include "operations/operations.hpp"

// What `granary explain` and /api/explain show.
namespace granary::api {

std::string to_json(const operations::Explanation& explanation);

}  // namespace granary::api
