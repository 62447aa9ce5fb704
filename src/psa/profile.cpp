#include "psa/profile.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "psa/types.hpp"

namespace granary::psa {
namespace {

using Kind = sources::Value::Kind;
using enum Profile::Trait;

bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

// Consumes a text from its front.
struct Scanner {
  std::string_view rest;

  bool take(char c) {
    if (rest.empty() || rest.front() != c) return false;
    rest.remove_prefix(1);
    return true;
  }

  std::string_view digits() {
    size_t count = 0;
    while (count < rest.size() && is_digit(rest[count])) ++count;
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  }

  // -1 unless exactly that many digits come next.
  int number(size_t width) {
    const std::string_view found = digits();
    int value = -1;
    if (found.size() == width) std::from_chars(found.begin(), found.end(), value);
    return value;
  }

  bool below(int limit) {
    const int value = number(2);
    return value >= 0 && value < limit;
  }
};

std::string significant_digits(std::string_view number) {
  std::string digits;
  for (const char c : number.substr(0, number.find_first_of("eE"))) {
    if (is_digit(c) && (c != '0' || !digits.empty())) digits += c;
  }
  return digits.erase(digits.find_last_not_of('0') + 1);
}

bool survives_double(std::string_view number) {
  double value = 0;
  if (std::from_chars(number.begin(), number.end(), value).ec != std::errc{}) return false;
  std::array<char, 32> text{};
  char* const end = std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific).ptr;
  return significant_digits({text.data(), end}) == significant_digits(number);
}

bool fits_bigint(std::string_view number) {
  int64_t value = 0;
  return std::from_chars(number.begin(), number.end(), value).ec == std::errc{};
}

// False if it is no number.
bool observe_number(Profile& profile, std::string_view text) {
  Scanner scanner{text};
  scanner.take('-');
  const std::string_view whole = scanner.digits();
  const bool has_point = scanner.take('.');
  const std::string_view fraction = scanner.digits();
  const bool has_exponent = scanner.take('e') || scanner.take('E');
  if (has_exponent && !scanner.take('-')) scanner.take('+');
  if ((has_exponent && scanner.digits().empty()) || !scanner.rest.empty()) return false;
  if ((has_point ? fraction : whole).empty() || (whole.size() > 1 && whole[0] == '0')) return false;
  const int digits = whole == "0" ? 0 : static_cast<int>(whole.size());
  const int scale = static_cast<int>(fraction.size());
  const bool beyond_double = (has_exponent || digits + scale > double_digits) && !survives_double(text);
  if (has_exponent || digits + scale > decimal_digits) {
    profile.traits |= beyond_double ? Other : Floating;
    return true;
  }
  profile.traits |= !has_point && (digits <= bigint_digits || fits_bigint(text)) ? Whole : Decimal;
  if (beyond_double) profile.traits |= BeyondDouble;
  profile.digits = std::max(profile.digits, digits);
  profile.scale = std::max(profile.scale, scale);
  return true;
}

// With a point and no thousands separators. Empty if those are misplaced.
std::string plain_number(std::string_view text, char decimal) {
  Scanner scanner{text};
  std::string plain = scanner.take('-') ? "-" : "";
  const std::string_view first = scanner.digits();
  plain += first;
  for (const std::string& mark : thousands_marks(decimal)) {
    if (!scanner.rest.starts_with(mark)) continue;
    if (first.empty() || first.size() > 3) return {};
    while (scanner.rest.starts_with(mark)) {
      scanner.rest.remove_prefix(mark.size());
      const std::string_view group = scanner.digits();
      const bool is_lakh = mark == "," && group.size() == 2 && scanner.rest.starts_with(mark);  // 12,34,567
      if (group.size() != 3 && !is_lakh) return {};
      plain += group;
    }
    break;
  }
  if (scanner.take(decimal)) plain += '.';
  return scanner.rest.contains('.') ? "" : plain.append(scanner.rest);
}

bool take_zone(Scanner& scanner) {
  scanner.take(' ');
  if (scanner.rest == "Z" || scanner.rest == "UTC") return true;
  if (!scanner.take('+') && !scanner.take('-')) return false;
  const size_t width = scanner.digits().size();
  return (width == 4 || (width == 2 && (!scanner.take(':') || scanner.below(60)))) && scanner.rest.empty();
}

// ISO 8601, to the microsecond. 0 if it is not.
unsigned time_traits(std::string_view text) {
  Scanner scanner{text};
  const int year = scanner.number(4);
  const int month = scanner.take('-') ? scanner.number(2) : -1;
  const int day = scanner.take('-') ? scanner.number(2) : -1;
  if (year < 1 || month < 0 || day < 0 || !(std::chrono::year(year) / month / day).ok()) return 0;
  if (scanner.rest.empty()) return Date;
  if (!(scanner.take(' ') || scanner.take('T')) || !scanner.below(24) || !scanner.take(':') || !scanner.below(60)) {
    return 0;
  }
  if (scanner.take(':')) {
    if (!scanner.below(60)) return 0;
    const std::string_view fraction = scanner.take('.') ? scanner.digits() : "0";
    if (fraction.empty() || fraction.find_first_not_of('0', 6) != std::string_view::npos) return 0;
  }
  if (scanner.rest.empty()) return Timestamp;
  return take_zone(scanner) ? Timestamp | Irregular : 0;
}

bool is_month_name(std::string_view word) {
  constexpr std::array<std::string_view, 12> months{"january",   "february", "march",    "april",
                                                    "may",       "june",     "july",     "august",
                                                    "september", "october",  "november", "december"};
  return word.size() >= 3 && std::ranges::any_of(months, [&](std::string_view month) {
           return same_name(month.substr(0, word.size()), word);
         });
}

// A day, a month and a year in any order, and perhaps a time: 31/01/2024, 31-Jan-24, 2024.1.31, March 5, 2024.
bool looks_like_date(std::string_view text) {
  constexpr std::string_view separators = "/.-, ";
  constexpr size_t longest = 40;
  if (text.size() > longest || separators.contains(text[0])) return false;
  size_t months = 0;
  size_t years = 0;
  size_t last = 0;
  for (int part = 0; part < 3; ++part) {
    text.remove_prefix(std::min(text.find_first_not_of(separators), text.size()));
    const std::string_view word = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(word.size());
    last = word.size();
    if (!std::ranges::all_of(word, is_digit)) {
      if (!is_month_name(word)) return false;
      ++months;
    } else if (last == 4) {
      ++years;
    } else if (last != 1 && last != 2) {
      return false;
    }
  }
  return months <= 1 && (years == 1 || (years == 0 && last == 2)) && (text.empty() || text.contains(':'));
}

unsigned text_traits(std::string_view text) {
  if (!is_digit(text[0]) && text[0] != '-') return is_digit(text.back()) && looks_like_date(text) ? LocalDate : Other;
  if (const unsigned traits = time_traits(text)) return traits;
  if (looks_like_date(text)) return LocalDate;
  Profile unused;
  const auto is_number_with = [&](char decimal) {
    const std::string plain = plain_number(text, decimal);
    return plain != text && observe_number(unused, plain);
  };
  return is_number_with(',') || is_number_with('.') ? LocalNumber : Other;
}

// Past that, the column is JSON whatever they hold.
bool has_room_for_members(const Profile& profile) {
  return profile.members.size() <= sources::most_columns;
}

Profile& member_of(Profile& profile, const std::string& name) {
  const auto found =
      std::ranges::find_if(profile.members, [&](const Profile& member) { return same_name(member.name, name); });
  return found != profile.members.end() ? *found : profile.members.emplace_back(Profile{.name = name});
}

}  // namespace

void Profile::observe(const sources::Value& value, std::optional<char> decimal) {
  if (value.kind == Kind::Null) return;
  if (value.kind == Kind::List || value.kind == Kind::Object) {
    traits |= value.kind == Kind::List ? List : Object;
    for (const sources::Value& item : value.items) {
      if (has_room_for_members(*this)) member_of(*this, item.name).observe(item, {});
    }
    return;
  }
  const bool is_padded = value.text.empty() || value.text.front() <= ' ' || value.text.back() <= ' ';
  const std::string_view text = is_padded ? trim(value.text) : value.text;
  if (text.size() != value.text.size() || text.empty() || decimal) traits |= Irregular;
  if (text.empty()) return;
  ++figures;
  if (value.kind == Kind::Spelled) {
    if (decimal ? observe_number(*this, plain_number(text, *decimal)) : observe_number(*this, text)) return;
    if (same_name(text, "true") || same_name(text, "false")) {
      traits |= Boolean;
      return;
    }
  }
  const unsigned found = text_traits(text);
  traits |= value.kind == Kind::Quoted && found == LocalNumber ? unsigned{Other} : found;
  if (found != Other) return;
  --figures;
  if (!std::ranges::all_of(text, is_digit) && words++ == 0) first_word = text.substr(0, text.find_first_of("\r\n"));
}

void Profile::merge(const Profile& other) {
  traits |= other.traits;
  digits = std::max(digits, other.digits);
  scale = std::max(scale, other.scale);
  for (const Profile& member : other.members) {
    if (has_room_for_members(*this)) member_of(*this, member.name).merge(member);
  }
}

const Names& thousands_marks(char decimal) {
  static const Names others{" ", "\u00A0", "\u202F", "'", "\u2019"};
  static const Names beside_comma = concat({"."}, others);
  static const Names beside_point = concat({","}, others);
  return decimal == ',' ? beside_comma : beside_point;
}

}  // namespace granary::psa
