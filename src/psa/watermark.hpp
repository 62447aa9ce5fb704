#pragma once

#include "psa/arrival.hpp"

namespace granary::psa {

// Which rows the next collect of a `watermark` table reads. None for all.
std::optional<sources::LowerBound> lower_bound(Job& job);

// The watermark once these rows have been collected.
std::optional<std::string> next_watermark(Job& job, const Arrival& arrival);

}  // namespace granary::psa
