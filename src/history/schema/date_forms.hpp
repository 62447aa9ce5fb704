#pragma once

#include "base/text.hpp"

// The ways in which people and their programs write a day, and perhaps a time.
namespace granary::history {

struct DateForm {
  std::string format;   // for strptime, with the day first where either may be
  std::string divider;  // of a day and a month that may be either way round; empty if their order is plain
  bool has_century = true;
};

// Of 31/01/2024, 31-Jan-24, 2024/1/31 or March 5, 2024 1:05 PM. Whether there is such a day is not looked at.
std::optional<DateForm> date_form(std::string_view text);

// The part of a format that says so.
std::string day_first(const std::string& divider);
std::string month_first(const std::string& divider);

// Of a format.
bool has_time_of_day(const std::string& format);
bool ends_in_utc(const std::string& format);

}  // namespace granary::history
