#pragma once

#include "history/extract/extraction.hpp"

namespace granary::history {

// `extract: full`: each collect reads the whole table, and deletes the keys that it lacks.
const Extraction& full_extraction();

}  // namespace granary::history
