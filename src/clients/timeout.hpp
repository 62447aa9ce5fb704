#pragma once

#include <algorithm>

#include "clients/http/client.hpp"
#include "project/source.hpp"

namespace granary::clients {

// How long a server may be silent: the source's `timeout` or else `usual`, from a second to a day.
inline std::chrono::seconds timeout_of(const project::Source& source, std::chrono::seconds usual) {
  if (!source.timeout) return usual;
  const auto given = std::chrono::ceil<std::chrono::seconds>(Instant() - (Instant() - *source.timeout));
  return std::clamp<std::chrono::seconds>(given, std::chrono::seconds(1), std::chrono::days(1));
}

inline Patience patience_of(const project::Source& source) {
  constexpr int usual_retries = 4;
  return {timeout_of(source, std::chrono::minutes(1)), source.retries.value_or(usual_retries)};
}

}  // namespace granary::clients
