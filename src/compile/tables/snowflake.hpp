#pragma once

#include "compile/tables/refresh.hpp"
#include "compile/tables/roles.hpp"

namespace granary::compile {

// The dimension with its roles as joins in its query, and its parents' rows in `feeds` as histories of their versions.
// A parent's change then reaches it, and goes into its timeline, like that of any joined table.
BoundModel with_parents(BoundModel model, Feeds& feeds, const DimensionOf& dimension_of);

}  // namespace granary::compile
