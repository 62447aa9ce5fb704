#pragma once

#include "base/time.hpp"

namespace granary::sources {

struct NamedDate {
  Instant time;
  bool is_utc = false;  // otherwise it is on the source's clock
};

// The first date in the name, or failing that in the nearest folder's: 2024-03-01 or 20240301, with an optional time.
std::optional<NamedDate> date_in_name(std::string_view path);

}  // namespace granary::sources
