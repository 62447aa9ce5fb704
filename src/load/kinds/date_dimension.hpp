#pragma once

#include "load/kinds/kind_loader.hpp"

namespace granary::load {

// Brings the years in the tally of a table with roles up to date with its changes, or with all its rows. Throws for a
// date that no date key can hold.
void track_years(engine::ScratchSpace& scratch, Draft& fact, bool afresh);

// A date dimension covers the years that it declares, and those in the tallies of the tables with roles on it.
const KindLoader& date_dimension_loader();

}  // namespace granary::load
