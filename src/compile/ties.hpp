#pragma once

#include "sql/rel.hpp"

namespace granary::compile {

// Where SQL leaves a result to the order in which rows happen to arrive (row_number() among equals, string_agg()
// or LIMIT with no full ORDER BY), lets the rows' values decide. Otherwise a load could differ from a rebuild.
sql::Rel settle_ties(const sql::Rel& rel);

}  // namespace granary::compile
