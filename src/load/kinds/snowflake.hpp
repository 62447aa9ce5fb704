#pragma once

#include "load/operators/refresh.hpp"
#include "load/operators/roles.hpp"

namespace granary::load {

// The dimension with its roles as joins in its query, and its parents' rows in `feeds` as histories of their versions.
// A parent's change then reaches it, and goes into its timeline, like that of any joined table.
plan::BoundModel with_parents(plan::BoundModel model, plan::Feeds& feeds, const DimensionOf& dimension_of);

}  // namespace granary::load
