#pragma once

#include "load/operators/refresh.hpp"

namespace granary::load {

// Brings the years in the tally of a table with roles up to date with its changes, or with all its rows. Throws for a
// date that no date key can hold.
void track_years(engine::ScratchSpace& scratch, Draft& fact, bool afresh);

// The years that the dimension must cover: those declared, and those that these tables use.
std::optional<plan::Years> years_needed(const project::Model& dimension, const std::vector<const Draft*>& facts);

// Those that it does.
std::optional<plan::Years> years_covered(const Draft& dimension);

int64_t load_date_dimension(engine::ScratchSpace& scratch, const plan::BoundModel& model,
                            const std::optional<plan::Years>& years, Draft& draft);

}  // namespace granary::load
