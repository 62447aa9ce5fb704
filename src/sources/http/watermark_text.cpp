#include "sources/http/watermark_text.hpp"

#include <algorithm>
#include <array>
#include <ctime>

namespace granary::sources {
namespace {

namespace chrono = std::chrono;
using namespace std::chrono_literals;

// Whatever the source's zone, such a format says that the time is in UTC. A zone's abbreviation would be ambiguous.
bool says_utc(std::string_view format) {
  if (format.contains("%z") || format.contains("%:z")) return false;
  constexpr std::array<std::string_view, 5> marks{"Z", "UTC", "GMT", "+00:00", "+0000"};
  return std::ranges::any_of(marks, [&](std::string_view mark) { return format.contains(mark); });
}

// strftime takes %s and %z from the machine's zone, and has no fractions.
std::string formatted(Instant time, chrono::seconds offset, std::string_view format) {
  const auto whole = chrono::floor<chrono::seconds>(time);
  const chrono::hh_mm_ss zone(offset);
  const auto zone_with = [&](std::string_view colon) {
    return fmt("{}{:02}{}{:02}", zone.is_negative() ? '-' : '+', zone.hours().count(), colon, zone.minutes().count());
  };
  const std::string micros = fmt("{:06}", (time - whole).count());
  const std::map<std::string_view, std::string> own{
      {"%%", "%%"},          {"%s", std::to_string(whole.time_since_epoch().count())},
      {"%z", zone_with("")}, {"%:z", zone_with(":")},
      {"%Z", "GMT"},         {"%g", micros.substr(0, 3)},
      {"%f", micros},        {"%n", micros + "000"}};
  std::string rest;
  while (!format.empty()) {
    const auto found = std::ranges::find_if(own, [&](const auto& each) { return format.starts_with(each.first); });
    rest += found == own.end() ? format.substr(0, 1) : found->second;
    format.remove_prefix(found == own.end() ? 1 : found->first.size());
  }
  const std::time_t seconds = (whole + offset).time_since_epoch().count();
  std::tm fields{};
  gmtime_r(&seconds, &fields);
  std::array<char, 256> text{};
  return {text.data(), std::strftime(text.data(), text.size(), rest.c_str(), &fields)};
}

// The shortest of a second, a minute, an hour and a day that the format tells, or else a day.
chrono::seconds unit_of(std::string_view format) {
  constexpr Instant noon = chrono::sys_days(2001y / 2 / 14) + 12h + 30min + 30s;
  for (const chrono::seconds unit : {chrono::seconds(1s), chrono::seconds(1min), chrono::seconds(1h)}) {
    if (formatted(noon, 0s, format) != formatted(noon - unit, 0s, format)) return unit;
  }
  return 24h;
}

std::string spelled(const Comparison& bound, std::string_view format, const std::optional<Duration>& lookback) {
  const bool is_time = bound.kind == Comparison::Kind::Time;
  if (!is_time && (format.empty() || bound.local.empty())) return bound.value;
  const Instant time = parse_instant(is_time ? bound.value : bound.local).value();
  const std::string_view local(bound.local.data(), bound.local.size() - (is_time ? 0 : std::size("+00:00") - 1));
  const auto offset = chrono::round<chrono::seconds>(parse_instant(local).value() - time);
  return spelled_time(time, offset, format.empty() ? "%FT%TZ" : format, lookback);
}

}  // namespace

std::string spelled_time(Instant time, chrono::seconds utc_offset, std::string_view format,
                         const std::optional<Duration>& lookback) {
  if (says_utc(format)) utc_offset = 0s;
  const chrono::seconds unit = unit_of(format);
  const std::string own = formatted(time, utc_offset, format);
  if (unit <= 1min && lookback && time - *lookback < time - unit) return own;
  constexpr int longest_year = 366;
  for (int units = 1; units <= longest_year; ++units) {
    std::string earlier = formatted(time - units * unit, utc_offset, format);
    if (earlier != own) return earlier;
  }
  return formatted(time, utc_offset, format);
}

std::optional<std::string> with_watermark(std::string value, const std::optional<Comparison>& bound,
                                          const std::optional<Duration>& lookback) {
  constexpr std::string_view opening = "{watermark";
  for (size_t at = value.find(opening); at != std::string::npos; at = value.find(opening, at + 1)) {
    const size_t rest = at + opening.size();
    const size_t end = value.find('}', rest);
    if (end == std::string::npos || (end != rest && value[rest] != ':')) continue;
    if (!bound) return std::nullopt;
    const std::string format = end == rest ? "" : value.substr(rest + 1, end - rest - 1);
    value.replace(at, end + 1 - at, spelled(*bound, format, lookback));
  }
  return value;
}

}  // namespace granary::sources
