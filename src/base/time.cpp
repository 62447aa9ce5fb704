#include "base/time.hpp"

#include <algorithm>
#include <array>
#include <cstdint>

#include "base/text.hpp"

namespace granary {
namespace {

namespace chrono = std::chrono;

// Takes pieces off the front of a text.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(trim(text)) {}

  std::string_view rest() const { return rest_; }

  bool take(std::string_view any_of) {
    if (rest_.empty() || !any_of.contains(rest_.front())) return false;
    rest_.remove_prefix(1);
    return true;
  }

  size_t digits_ahead() const { return std::min(rest_.find_first_not_of("0123456789"), rest_.size()); }

  // A number of exactly `digits` digits that is at most `highest`.
  std::optional<int64_t> number(size_t digits, int64_t highest = 999'999'999) {
    if (digits == 0 || digits > 9 || digits_ahead() < digits) return std::nullopt;
    int64_t value = 0;
    for (const char c : rest_.substr(0, digits)) value = value * 10 + (c - '0');
    rest_.remove_prefix(digits);
    return value <= highest ? std::optional(value) : std::nullopt;
  }

 private:
  std::string_view rest_;
};

std::optional<chrono::sys_days> scan_date(Scanner& in) {
  const auto year = in.number(4);
  const auto month = in.take("-") ? in.number(2) : std::nullopt;
  const auto day = in.take("-") ? in.number(2) : std::nullopt;
  if (!year || !month || !day) return std::nullopt;
  const auto date = chrono::year(static_cast<int>(*year)) / static_cast<int>(*month) / static_cast<int>(*day);
  return date.ok() ? std::optional(chrono::sys_days(date)) : std::nullopt;
}

std::optional<chrono::microseconds> scan_fraction(Scanner& in) {
  const size_t digits = in.digits_ahead();
  auto nanoseconds = in.number(digits);
  if (!nanoseconds) return std::nullopt;
  for (size_t i = digits; i < 9; ++i) *nanoseconds *= 10;
  return chrono::microseconds(*nanoseconds / 1000);
}

std::optional<chrono::microseconds> scan_time(Scanner& in) {
  const auto hour = in.number(2, 23);
  const auto minute = in.take(":") ? in.number(2, 59) : std::nullopt;
  const bool has_seconds = in.take(":");
  const auto second = has_seconds ? in.number(2, 59) : 0;
  const auto fraction = has_seconds && in.take(".") ? scan_fraction(in) : chrono::microseconds(0);
  if (!hour || !minute || !second || !fraction) return std::nullopt;
  return chrono::hours(*hour) + chrono::minutes(*minute) + chrono::seconds(*second) + *fraction;
}

std::optional<chrono::minutes> scan_offset(Scanner& in) {
  if (in.rest().empty() || in.take("Zz")) return chrono::minutes(0);
  const int sign = in.rest().starts_with('-') ? -1 : 1;
  const auto hour = in.take("+-") ? in.number(2, 23) : std::nullopt;
  const auto minute = in.take(":") || !in.rest().empty() ? in.number(2, 59) : 0;
  if (!hour || !minute) return std::nullopt;
  return chrono::minutes(sign * (*hour * 60 + *minute));
}

}  // namespace

Instant wall_clock() {
  return chrono::floor<chrono::microseconds>(chrono::system_clock::now());
}

std::optional<Instant> parse_instant(std::string_view text) {
  Scanner in(text);
  const auto date = scan_date(in);
  if (date && in.rest().empty()) return *date;
  const auto time = in.take("T ") ? scan_time(in) : std::nullopt;
  const auto offset = scan_offset(in);
  if (!date || !time || !offset || !in.rest().empty()) return std::nullopt;
  return *date + *time - *offset;
}

std::string to_text(Instant instant) {
  const auto day = chrono::floor<chrono::days>(instant);
  const chrono::year_month_day date(day);
  const chrono::hh_mm_ss time(instant - day);
  std::string text = fmt("{:04}-{:02}-{:02} {:02}:{:02}:{:02}.{:06}", static_cast<int>(date.year()),
                         static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), time.hours().count(),
                         time.minutes().count(), time.seconds().count(), time.subseconds().count());
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::optional<Duration> parse_duration(std::string_view text) {
  struct Unit {
    std::string_view name;
    int64_t months;
    int64_t seconds;
  };
  constexpr int64_t day = 86'400;
  constexpr std::array<Unit, 7> units{
      {{"s", 0, 1}, {"m", 0, 60}, {"h", 0, 3600}, {"d", 0, day}, {"w", 0, 7 * day}, {"mo", 1, 0}, {"y", 12, 0}}};
  constexpr int64_t longest_years = 1000;  // so that no arithmetic on instants overflows

  Scanner in(text);
  const auto count = in.number(in.digits_ahead());
  const auto* const unit = std::ranges::find(units, in.rest(), &Unit::name);
  if (!count || unit == units.end()) return std::nullopt;
  if (*count * unit->months > longest_years * 12 || *count * unit->seconds > longest_years * 366 * day) {
    return std::nullopt;
  }
  return Duration{static_cast<int>(*count * unit->months), chrono::seconds(*count * unit->seconds)};
}

Instant operator-(Instant instant, const Duration& duration) {
  const auto day = chrono::floor<chrono::days>(instant);
  auto date = chrono::year_month_day(day) - chrono::months(duration.months);
  if (!date.ok()) date = date.year() / date.month() / chrono::last;
  return chrono::sys_days(date) + (instant - day) - duration.exact;
}

}  // namespace granary
