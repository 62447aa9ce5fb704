#pragma once

#include "sources/connector.hpp"

// A watermark as an API is told it.
namespace granary::sources {

// A time in a strftime format. The API may give only what is after it, in the format's unit, so it is one unit early
// unless the lookback covers that.
std::string spelled_time(Instant time, std::chrono::seconds utc_offset, std::string_view format,
                         const std::optional<Duration>& lookback);

// Fills in {watermark} and {watermark:FORMAT}. None if it has one of them and there is no bound.
std::optional<std::string> with_watermark(std::string value, const std::optional<Comparison>& bound,
                                          const std::optional<Duration>& lookback);

}  // namespace granary::sources
