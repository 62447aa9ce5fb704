#pragma once

#include "history/intake/staging.hpp"

// Which columns a table has, and their types. These functions change job.state.
namespace granary::history {

// Applies `columns` and `exclude` to the columns so far.
void redeclare(Job& job);

// Adds the columns that are new in `staged`, and widens the others for its values.
void take_in_columns(Job& job, const Staged& staged);

// Sets job.stored from the versions as the table has them. It also says how the table gets the new columns: by
// job.alterations, or else job.needs_rewrite. Call it once the columns are final.
void reshape_versions(Job& job, const sql::Rel& versions);

}  // namespace granary::history
