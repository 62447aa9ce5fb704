#pragma once

#include "history/extract/extraction.hpp"

namespace granary::history {

// `extract: log`: each collect reads the database's log of changes, and a whole copy where that is not enough.
const Extraction& log_extraction();

}  // namespace granary::history
