#pragma once

#include <string>
#include <string_view>

namespace granary {

// The target of a Link header's first link of this relation, by RFC 8288. Empty if there is none.
std::string link_target(std::string_view header, std::string_view relation);

}  // namespace granary
