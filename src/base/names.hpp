#pragma once

#include "base/text.hpp"

namespace granary {

// Lists of names as sets, in the order of the first.
Names united(Names names, const Names& more);
Names common(const Names& names, const Names& others);
Names excluding(const Names& names, const Names& others);
bool is_subset(const Names& names, const Names& others);

}  // namespace granary
