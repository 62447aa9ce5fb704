#pragma once

#include "server/shared_status.hpp"

namespace granary::server {

// The member `server` of /api/status.
std::string to_json(const Activity& activity);

// In Prometheus's text format.
std::string metrics(const operations::Status& status, const Activity& activity, Instant clock);

}  // namespace granary::server
