#include "sources/files/xlsx/numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/number.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace granary::sources::xlsx {
namespace {

using namespace std::chrono_literals;
using std::chrono::days;
using std::chrono::milliseconds;

constexpr int shown_digits = 15;
constexpr int plain_exponents = 20;
constexpr double first_serial = -693593;  // 0001-01-01
constexpr double last_serial = 2957003;   // 9999-12-31, counted from 1904
constexpr days longest_span{3650};
constexpr double days_before_1904 = 1462;

std::string rounded(double number) {
  if (number == 0) return "0";
  std::array<char, 32> buffer{};
  char* const end =
      std::to_chars(buffer.begin(), buffer.end(), std::abs(number), std::chars_format::scientific, shown_digits - 1)
          .ptr;
  const std::string text(buffer.data(), end);  // d.dddddddddddddde+XX
  const int exponent = std::stoi(text.substr(text.find('e') + 1));
  std::string digits = text[0] + text.substr(2, shown_digits - 1);
  const bool is_plain = std::abs(exponent) <= plain_exponents;
  if (is_plain && exponent < 0) digits.insert(0, static_cast<size_t>(-exponent), '0');
  const size_t whole = is_plain && exponent > 0 ? static_cast<size_t>(exponent) + 1 : 1;
  digits.resize(std::max(digits.find_last_not_of('0') + 1, whole), '0');
  if (digits.size() > whole) digits.insert(whole, ".");
  return (number < 0 ? "-" : "") + digits + (is_plain ? "" : fmt("e{}", exponent));
}

// Hours may pass 24.
std::string clock_text(milliseconds time) {
  const std::chrono::hh_mm_ss parts(time);
  const auto fraction = parts.subseconds().count();
  return fmt("{}{:02}:{:02}:{:02}{}", parts.is_negative() ? "-" : "", parts.hours().count(), parts.minutes().count(),
             parts.seconds().count(), fraction == 0 ? "" : fmt(".{:03}", fraction));
}

std::string date_text(days serial, bool counts_from_1904) {
  // Excel believes in 29 February 1900, so the days before it are one out.
  constexpr days leap_day{60};
  if (!counts_from_1904 && serial == days(0)) return "1900-01-00";
  if (!counts_from_1904 && serial == leap_day) return "1900-02-29";
  const bool is_early = serial > days(0) && serial < leap_day;
  const std::chrono::sys_days epoch = counts_from_1904 ? 1904y / 1 / 1 : is_early ? 1899y / 12 / 31 : 1899y / 12 / 30;
  const std::string text = to_text(Instant(epoch + serial));
  return text.substr(0, text.find(' '));
}

// To the millisecond, which is the finest that Excel shows.
std::string time_text(double serial, const NumberFormat& format, bool counts_from_1904) {
  const auto time = std::chrono::round<milliseconds>(std::chrono::duration<double, days::period>(serial));
  const days day = std::chrono::floor<days>(time);
  // With no date in its format, a sum of hours is a span, though Excel shows only what is over whole days.
  const bool is_clock = format.has_date ? format.may_be_time && day == days(0) : day <= longest_span;
  if (format.is_elapsed || is_clock) return clock_text(time);
  const std::string date = date_text(day, counts_from_1904);
  return format.has_time || time != day ? date + " " + clock_text(time - day) : date;
}

}  // namespace

NumberFormat built_in_format(int id) {
  const auto in = [&](int first, int last) { return id >= first && id <= last; };
  // From 27 to 36, 50 to 58 and 71 to 81 they are East Asian and Thai.
  return {.has_date =
              in(14, 17) || id == 22 || in(27, 31) || in(34, 36) || in(50, 58) || in(71, 74) || id == 77 || id == 81,
          .has_time = in(18, 22) || in(32, 33) || in(45, 47) || in(75, 80),
          .is_elapsed = id == 46 || id == 79,
          .may_be_time = in(34, 35) || in(52, 53) || in(55, 56)};
}

NumberFormat format_from_code(std::string_view code) {
  if (code.find_first_not_of('0') == std::string_view::npos) return {.width = std::min<size_t>(code.size(), 255)};
  NumberFormat format;
  std::string letters;  // of the first section, without what is shown as it stands
  for (size_t i = 0; i < code.size() && code[i] != ';'; ++i) {
    if (code[i] == '"' || code[i] == '[') {
      const size_t end = std::min(code.find(code[i] == '"' ? '"' : ']', i + 1), code.size());
      const std::string inside = lower(code.substr(i + 1, end - i - 1));
      if (code[i] == '[' && !inside.empty() && inside.find_first_not_of("hms") == std::string::npos) {
        format.is_elapsed = true;
      }
      i = end;
    } else if (code[i] == '\\' || code[i] == '_' || code[i] == '*') {
      ++i;
    } else {
      letters += code[i];
    }
  }
  letters = lower(letters);
  // Digits may stand in a time only as the fraction of its seconds.
  const bool has_digits =
      letters.find_first_of("#?") != std::string::npos || (letters.contains('0') && !letters.contains("s.0"));
  if (has_digits && !format.is_elapsed) return {};
  format.has_time = format.is_elapsed || letters.find_first_of("hs") != std::string::npos;
  format.has_date = letters.find_first_of(format.has_time ? "dy" : "dmy") != std::string::npos;
  return format;
}

std::string spell_number(const std::string& stored, const NumberFormat& format, bool counts_from_1904) {
  const auto parsed = parse_number<double>(stored);
  if (!parsed || !std::isfinite(*parsed)) return stored;
  const double number = *parsed;
  const bool in_calendar =
      number >= first_serial && number < last_serial + (counts_from_1904 ? 1 : 1 + days_before_1904);
  if ((format.has_date || format.has_time) && in_calendar) return time_text(number, format, counts_from_1904);
  // Other programs write whole numbers of more digits, and mean them all.
  std::string text = stored.find_first_of(".eE") == std::string::npos ? stored : rounded(number);
  if (text.size() < format.width && text.find_first_of("-.e") == std::string::npos) {
    text.insert(0, format.width - text.size(), '0');
  }
  return text;
}

}  // namespace granary::sources::xlsx
