#pragma once

#include "history/extract/new_versions.hpp"

namespace granary::history {

// The versions that a log's changes add. It is the rule of the present, applied to one transaction
// after another, so the result is the same however the log is divided into batches.
NewVersions versions_of_log(Job& job, const Staged& staged, const Arrival& changes);

}  // namespace granary::history
