#pragma once

#include "engine/duckdb/duckdb.hpp"

namespace granary::server {

// Throws unless the text is one SELECT that reads the warehouse's tables and nothing else: no file, no network, no
// setting. The engine can't be locked instead, since its settings would hold for the loads too.
void require_fenced(engine::DuckDb& session, const std::string& select);

}  // namespace granary::server
