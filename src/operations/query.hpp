#pragma once

#include "base/time.hpp"
#include "engine/database.hpp"

namespace granary::operations {

// A user's SELECT, with its days, its hours and its clock in the project's time zone. In UTC, the same text.
std::string in_project_calendar(engine::Database& session, const std::string& zone, Instant now,
                                const std::string& select);

}  // namespace granary::operations
