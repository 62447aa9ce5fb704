#include "base/duration_text.hpp"
#include "sources/files/named_date.hpp"
#include "target.hpp"

namespace granary::fuzz {
namespace {

bool decode_duration(std::string_view text) {
  const std::optional<Duration> duration = parse_duration(text);
  if (!duration) return false;
  const Instant now = parse_instant("2024-03-31 12:00").value();
  require(now - *duration <= now, "a duration is negative");
  require(parse_duration(to_text(*duration)) == duration, "a duration is not read back as it is written");
  return true;
}

bool decode_instant(std::string_view text) {
  const std::optional<Instant> instant = parse_instant(text);
  if (!instant) return false;
  const std::string written = to_text(*instant);
  // An offset can carry it out of the years that have four digits.
  if (written.find('-') == 4)
    require(parse_instant(written) == instant, "an instant is not read back as it is written");
  return true;
}

bool decode_file_name(std::string_view path) {
  const std::optional<sources::NamedDate> date = sources::date_in_name(path);
  if (!date) return false;
  std::string bare(path);
  std::string day = to_text(date->time).substr(0, 10);
  for (std::string* text : {&bare, &day}) std::erase_if(*text, [](char c) { return c == '-' || c == '_'; });
  require(bare.contains(day), "the date is not in the name");
  return true;
}

}  // namespace

std::vector<Target> time_targets() {
  return {{"durations", {"30s", "10m", "3h", "7d", "2w", "6mo", "2y", "999999999s", "1000y"}, decode_duration},
          {"instants",
           {"2024-02-29", "2024-03-01 09:15", "2024-03-01T09:15:00.123456Z", "9999-12-31T23:59:59-0130"},
           decode_instant},
          {"dates in file names",
           {"stock-2024-02-29.csv", "a/20240301/part-0001.parquet", "/x_2024_03_01_14.43.19.gz", "2024-03-01T144319Z"},
           decode_file_name,
           4}};
}

}  // namespace granary::fuzz
