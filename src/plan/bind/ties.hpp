#pragma once

#include <functional>

#include "sql/rel.hpp"

namespace granary::plan {

// The types of these values over these rows. None if they can't be told.
using TypesOf = std::function<std::vector<sql::Type>(const sql::Rel& rows, const sql::Exprs& values)>;

// Where SQL leaves a result to the order in which rows happen to arrive (row_number() among equals, string_agg()
// or LIMIT with no full ORDER BY), lets the rows' values decide. Otherwise a load could differ from a rebuild.
// Given `types_of`, it also settles which variant of a loose value a group shows (see sql/exact.hpp).
sql::Rel settle_ties(const sql::Rel& rel, const TypesOf& types_of = {});

}  // namespace granary::plan
