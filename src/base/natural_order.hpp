#pragma once

#include <string_view>

namespace granary {

// The order of names, in which numbers sort as numbers: p9 comes before p10.
bool comes_before(std::string_view name, std::string_view other);

}  // namespace granary
