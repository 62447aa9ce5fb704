#pragma once

#include "compile/tables/refresh.hpp"

namespace granary::compile {

enum class Inferred : uint8_t { Keep, Drop };

// The feeds are histories. Inferred members that are dropped come back, under their keys, if a fact still uses them.
Outcome load_dimension(Workbench& bench, const BoundModel& model, const Inputs& inputs, Draft& draft,
                       Inferred inferred);

// Makes inferred members of `keys`: distinct natural keys with no real member. Returns all the inferred members.
sql::Rel infer_members(Workbench& bench, Draft& dimension, const sql::Rel& keys);

// The columns of Displaced::versions.
inline const std::string displaced_key = "_displaced.key";
inline const std::string displaced_since = "_displaced.since";

}  // namespace granary::compile
