#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace granary {

// UTC, to the microsecond.
using Instant = std::chrono::sys_time<std::chrono::microseconds>;

Instant wall_clock();

// "2024-03-01", with an optional time ("T" or a space before it; seconds and fraction optional) and an optional
// "Z" or offset. With no offset it is UTC.
std::optional<Instant> parse_instant(std::string_view text);

// "2024-03-01 09:15:00", with a fraction only where there is one: SQL's text form.
std::string to_text(Instant instant);

// A length of time. Months are kept apart because their length depends on the calendar.
struct Duration {
  int months = 0;
  std::chrono::microseconds exact{0};

  bool operator==(const Duration&) const = default;
};

// "30s", "10m", "3h", "7d", "2w", "6mo" or "2y".
std::optional<Duration> parse_duration(std::string_view text);

// A day that the earlier month lacks becomes that month's last.
Instant operator-(Instant instant, const Duration& duration);

}  // namespace granary
