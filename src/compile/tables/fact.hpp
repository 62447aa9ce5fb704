#pragma once

#include "compile/tables/refresh.hpp"
#include "compile/tables/roles.hpp"

namespace granary::compile {

// Members that the dimensions lack are inferred in their drafts. Unless the load is full, call rekey() first.
Outcome load_fact(Workbench& bench, const BoundModel& model, const Inputs& inputs, Draft& draft,
                  const DimensionOf& dimension_of);

// Gives new keys to the rows whose versions this load displaced. It needs nothing but the table and its layout.
// False if a role no longer fits its dimension: those rows then have the unknown member, and the fact needs a full
// load.
bool rekey(Workbench& bench, Draft& draft, const DimensionOf& dimension_of);

}  // namespace granary::compile
