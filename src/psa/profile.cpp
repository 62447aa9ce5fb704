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
  const size_t point = std::min(text.find(decimal), text.size());
  const char thousands = decimal == ',' ? '.' : ',';
  const bool grouped = text.contains(thousands);
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool is_slot = grouped && i < point && (point - i) % 4 == 0 && i > 0 && is_digit(text[i - 1]);
    if (is_slot != (text[i] == thousands)) return {};
    if (!is_slot) plain += i == point ? '.' : text[i];
  }
  return plain;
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

// Three numbers, of which one may be a month's name: 31/01/2024, 31-Jan-24, 2024.01.31.
bool looks_like_date(std::string_view text) {
  Scanner scanner{text};
  const size_t first = scanner.digits().size();
  if (first == 0 || first == 3 || first > 4 || scanner.rest.size() < 5) return false;
  const char separator = scanner.rest.front();
  if (!std::string_view("/.- ").contains(separator)) return false;
  scanner.take(separator);
  const size_t month = scanner.rest.find(separator);
  if (month == 0 || month > 3) return false;
  scanner.rest.remove_prefix(month + 1);
  const size_t last = scanner.digits().size();
  return (last == 2 || (last == 4 && first <= 2)) && (scanner.rest.empty() || scanner.rest.front() == ' ');
}

unsigned text_traits(std::string_view text) {
  if (!is_digit(text[0]) && text[0] != '-') return Other;
  if (const unsigned traits = time_traits(text)) return traits;
  if (looks_like_date(text)) return LocalDate;
  Profile unused;
  const bool is_number =
      text.find_first_of(".,") != std::string_view::npos &&
      (observe_number(unused, plain_number(text, ',')) || observe_number(unused, plain_number(text, '.')));
  return is_number ? LocalNumber : Other;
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
    for (const sources::Value& item : value.items) member_of(*this, item.name).observe(item, {});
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
  for (const Profile& member : other.members) member_of(*this, member.name).merge(member);
}

}  // namespace granary::psa
