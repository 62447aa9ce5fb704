#include "history/schema/date_forms.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "history/schema/scanner.hpp"

namespace granary::history {
namespace {

constexpr std::array<std::string_view, 12> months{"january",   "february", "march",    "april",
                                                  "may",       "june",     "july",     "august",
                                                  "september", "october",  "november", "december"};
constexpr std::array<std::string_view, 7> weekdays{"monday", "tuesday",  "wednesday", "thursday",
                                                   "friday", "saturday", "sunday"};
constexpr std::string_view dividers = "/.-, ";

// The format of a name that may be cut short, as Sep or Sept. Empty if it is none of them.
std::string name_format(std::string_view word, std::span<const std::string_view> names, const char* brief,
                        const char* full) {
  constexpr size_t shortest = 3;
  if (word.size() < shortest) return {};
  for (const std::string_view name : names) {
    if (!same_name(name.substr(0, word.size()), word)) continue;
    return word.size() > shortest && word.size() == name.size() ? full : brief + std::string(word.substr(shortest));
  }
  return {};
}

// A day, a month or a year, and what follows it.
struct Field {
  size_t digits = 0;
  std::string month;  // the format of its name, if it has no digits
  std::string after;

  bool is_short() const { return digits == 1 || digits == 2; }
};

Field take_field(Scanner& scanner, bool is_last) {
  Field field{.digits = scanner.digits().size()};
  if (field.digits == 0) {
    field.month = name_format(scanner.letters(), months, "%b", "%B");
  } else if (const std::string_view ending = scanner.rest.substr(0, 2);
             ending == "st" || ending == "nd" || ending == "rd" || ending == "th") {
    field.after = ending;
    scanner.rest.remove_prefix(2);
  }
  if (!is_last) field.after += scanner.any_of(dividers);
  return field;
}

std::optional<DateForm> take_day(Scanner& scanner) {
  const Field first = take_field(scanner, false);
  if (first.digits == 0 && first.month.empty()) return {};
  const Field second = take_field(scanner, false);
  const Field third = take_field(scanner, true);
  const bool year_leads = first.digits == 4;
  if (year_leads ? !third.is_short() : third.digits != 2 && third.digits != 4) return {};
  const bool has_century = year_leads || third.digits == 4;
  const std::string year = has_century ? "%Y" : "%y";
  const auto form = [&](const std::string& a, const std::string& b, const std::string& c, std::string divider = {}) {
    return DateForm{a + first.after + b + second.after + c + third.after, std::move(divider), has_century};
  };
  if (!first.month.empty() && second.is_short()) return form(first.month, "%d", year);
  if (!year_leads && !first.is_short()) return {};
  if (!second.month.empty()) return year_leads ? form(year, second.month, "%d") : form("%d", second.month, year);
  const std::string& divider = first.after;
  if (!second.is_short() || divider != second.after) return {};
  if (divider != "/" && divider != "-" && divider != "." && divider != ". ") return {};
  if (!year_leads) return form("%d", "%m", year, divider);
  if (divider == "." && second.digits + third.digits < 4) return {};  // 2024.1.2 is a version
  return form(year, "%m", "%d");
}

// Its format, with what leads up to it.
std::optional<std::string> take_clock(Scanner& scanner) {
  std::string lead(scanner.any_of(", T"));
  if (scanner.rest.starts_with("at ")) {
    lead += scanner.letters();
    lead += scanner.any_of(" ");
  }
  const size_t hour = scanner.digits().size();
  const char mark = scanner.rest.starts_with('.') ? '.' : ':';
  if (lead.empty() || hour == 0 || hour > 2 || !scanner.take(mark) || !scanner.below(60)) return {};
  std::string format = mark + std::string("%M");
  if (scanner.take(mark)) {
    if (!scanner.below(60)) return {};
    format += mark + std::string("%S");
    if (const std::string_view point = scanner.any_of(".,"); !point.empty()) {
      format.append(point).append(scanner.digits().size() > 6 ? "%n" : "%f");
    }
  }
  Scanner ahead = scanner;
  const std::string_view space = ahead.any_of(" \u202F");
  const std::string_view half = ahead.letters();
  if (!same_name(half, "am") && !same_name(half, "pm")) return lead + "%H" + format;
  scanner = ahead;
  return lead + "%I" + format.append(space) + "%p";
}

std::optional<std::string> take_zone(Scanner& scanner) {
  std::string format(scanner.any_of(" "));
  const std::string_view name = scanner.letters();
  if (!name.empty() && name != "Z" && name != "UTC" && name != "GMT") return {};
  format += name;
  if (scanner.take('+') || scanner.take('-')) {
    if (scanner.any_of("0123456789:").size() < 2) return {};
    format += "%z";
  }
  return format;
}

}  // namespace

std::optional<DateForm> date_form(std::string_view text) {
  Scanner scanner{text};
  std::string weekday = name_format(Scanner{text}.letters(), weekdays, "%a", "%A");
  if (!weekday.empty()) {
    scanner.letters();
    weekday += scanner.any_of(dividers);
  }
  std::optional<DateForm> form = take_day(scanner);
  if (!form) return {};
  form->format.insert(0, weekday);
  if (scanner.rest.empty()) return form;
  const std::optional<std::string> clock = take_clock(scanner);
  const std::optional<std::string> zone = take_zone(scanner);
  // The engine rounds nanoseconds that have a zone.
  if (!clock || !zone || !scanner.rest.empty() || (clock->contains("%n") && !zone->empty())) return {};
  form->format += *clock + *zone;
  return form;
}

std::string day_first(const std::string& divider) {
  return "%d" + divider + "%m" + divider;
}

std::string month_first(const std::string& divider) {
  return "%m" + divider + "%d" + divider;
}

bool has_time_of_day(const std::string& format) {
  return format.contains("%H") || format.contains("%I");
}

bool ends_in_utc(const std::string& format) {
  return format.ends_with('Z') || format.ends_with("UTC") || format.ends_with("GMT");
}

}  // namespace granary::history
