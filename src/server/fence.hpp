#pragma once

#include "engine/database.hpp"

namespace granary::server {

// Throws unless the text is one SELECT that reads the warehouse's tables and nothing else: no file, no network, no
// setting. The engine can't be locked instead, since its settings would hold for the loads too.
void require_fenced(engine::Database& session, const std::string& select);

}  // namespace granary::server
