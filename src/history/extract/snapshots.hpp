#pragma once

#include "history/extract/extraction.hpp"

namespace granary::history {

// `extract: snapshots`: whole copies, each with a date.
const Extraction& snapshots_extraction();

}  // namespace granary::history
