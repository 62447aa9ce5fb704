#pragma once

#include "base/time.hpp"

namespace granary {

// As a project would write it, in the largest unit up to days that holds it whole: "90m", "2d", "6mo".
std::string to_text(const Duration& duration);

// For people, rounded down to a unit that it has at least two of: "119s", "6h".
std::string roughly(std::chrono::microseconds length);

}  // namespace granary
