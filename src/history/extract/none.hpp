#pragma once

#include "history/extract/extraction.hpp"

namespace granary::history {

// `extract: none`: the source is retired, and its history stays.
const Extraction& no_extraction();

}  // namespace granary::history
