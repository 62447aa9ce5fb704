#pragma once

#include "engine/trino/link.hpp"

namespace granary::engine::trino {

// Every write leaves small files, a snapshot and rows that have ended. This clears them from the tables that are due.
void tidy(Link& link);

}  // namespace granary::engine::trino
