#pragma once

#include "views/cells.hpp"
#include "warehouse/operations.hpp"

// What `granary status` and /api/status show.
namespace granary::views {

// People get a rounded lag and whole seconds, and the errors apart.
Table tables_of(const warehouse::Status& status, Instant clock, bool for_people);
Table runs_of(const warehouse::Status& status);

std::string to_json(const warehouse::Status& status, Instant clock);

}  // namespace granary::views
