#pragma once

#include "load/operators/refresh.hpp"
#include "load/operators/roles.hpp"

namespace granary::load {

enum class Inferred : uint8_t { Keep, Drop };

// The sources' feeds are histories, and a parent's is its rows. Inferred members that are dropped come back, under
// their keys, if something still uses them.
Outcome load_dimension(engine::ScratchSpace& scratch, const plan::BoundModel& declared, Inputs inputs, Draft& draft,
                       Inferred inferred, const DimensionOf& dimension_of);

// Makes inferred members of `keys`: distinct natural keys with no real member. Returns all the inferred members.
sql::Rel infer_members(engine::ScratchSpace& scratch, Draft& dimension, const sql::Rel& keys);

// The columns of Displaced::versions.
inline const std::string displaced_key = "_displaced.key";
inline const std::string displaced_since = "_displaced.since";

}  // namespace granary::load
