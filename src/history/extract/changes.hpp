#pragma once

#include "history/extract/extraction.hpp"

namespace granary::history {

// `extract: changes`: files of changes, which are read again when they grow or are overwritten.
const Extraction& changes_extraction();

}  // namespace granary::history
