#include "base/time.hpp"

#include <gtest/gtest.h>

namespace granary {
namespace {

std::string normalized(std::string_view text) {
  const auto instant = parse_instant(text);
  return instant ? to_text(*instant) : "refused";
}

std::string before(std::string_view instant, std::string_view duration) {
  return to_text(parse_instant(instant).value() - parse_duration(duration).value());
}

TEST(Instant, ReadsEachSpelling) {
  EXPECT_EQ(normalized("2024-03-01"), "2024-03-01 00:00:00");
  EXPECT_EQ(normalized("2024-03-01 09:15"), "2024-03-01 09:15:00");
  EXPECT_EQ(normalized("2024-03-01T09:15:30Z"), "2024-03-01 09:15:30");
  EXPECT_EQ(normalized("2024-03-01T09:15:30.25"), "2024-03-01 09:15:30.25");
  EXPECT_EQ(normalized("2024-03-01 09:15:30.000001999"), "2024-03-01 09:15:30.000001");
  EXPECT_EQ(normalized("1900-01-01 00:00:00.5"), "1900-01-01 00:00:00.5");
}

TEST(Instant, AppliesItsOffset) {
  EXPECT_EQ(normalized("2024-03-01T00:30:00+01:00"), "2024-02-29 23:30:00");
  EXPECT_EQ(normalized("2024-03-01 09:15:00-0330"), "2024-03-01 12:45:00");
  EXPECT_EQ(normalized("2024-03-01 09:15+02"), "2024-03-01 07:15:00");
}

TEST(Instant, RefusesWhatIsNoInstant) {
  for (const char* text : {"", "today", "2023-02-29", "2024-13-01", "2024-3-1", "01/03/2024", "2024-03-01T",
                           "2024-03-01 24:00", "2024-03-01 09:60", "2024-03-01 09:15:00.", "2024-03-01 09:15+1",
                           "2024-03-01 09:15.5", "2024-03-01-09", "2024-03-01 09:15Zulu"}) {
    EXPECT_EQ(normalized(text), "refused") << text;
  }
}

TEST(Duration, HasEachUnit) {
  EXPECT_EQ(before("2024-03-15", "30s"), "2024-03-14 23:59:30");
  EXPECT_EQ(before("2024-03-15", "10m"), "2024-03-14 23:50:00");
  EXPECT_EQ(before("2024-03-15", "3h"), "2024-03-14 21:00:00");
  EXPECT_EQ(before("2024-03-15", "7d"), "2024-03-08 00:00:00");
  EXPECT_EQ(before("2024-03-15", "2w"), "2024-03-01 00:00:00");
  EXPECT_EQ(before("2024-03-15", "6mo"), "2023-09-15 00:00:00");
  EXPECT_EQ(before("2024-03-15", "2y"), "2022-03-15 00:00:00");
}

TEST(Duration, EndsOnAShorterMonthsLastDay) {
  EXPECT_EQ(before("2024-03-31 08:00", "1mo"), "2024-02-29 08:00:00");
  EXPECT_EQ(before("2024-02-29", "1y"), "2023-02-28 00:00:00");
}

TEST(Duration, RefusesWhatIsNoDuration) {
  for (const char* text : {"", "7", "d", "-1d", "1.5h", "7 days", "1h30m", "1001y", "999999999w", "99999999999s"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
}

}  // namespace
}  // namespace granary
