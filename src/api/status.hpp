#pragma once

#include "api/cells.hpp"
#include "operations/operations.hpp"

// What `granary status` and /api/status show.
namespace granary::api {

// People get a rounded lag and whole seconds, and the errors apart.
Table tables_of(const operations::Status& status, Instant clock, bool for_people);
Table runs_of(const operations::Status& status);

std::string to_json(const operations::Status& status, Instant clock);

}  // namespace granary::api
