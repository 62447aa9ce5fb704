#pragma once

#include "history/extract/extraction.hpp"

namespace granary::history {

// `extract: watermark`: each collect reads the rows at or past the highest value of a column so far.
const Extraction& watermark_extraction();

}  // namespace granary::history
