#pragma once

#include "history/intake/staging.hpp"

namespace granary::history {

// Throws where a column that `exclude` means may be about to be collected: a name has never matched, or its column is
// gone from a part that has a new one. Call it before the table takes in the staged columns.
void check_exclusions(TableUpdate& update, const Staged& staged);

}  // namespace granary::history
