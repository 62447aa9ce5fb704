#include "sources/postgres/spelling.hpp"

#include <algorithm>
#include <charconv>
#include <limits>

#include "sources/postgres/bytes.hpp"

namespace granary::sources::postgres {
namespace {

// The number at the front, and the separator after it.
int take_number(std::string_view& text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || value < 0) refuse_message();
  text.remove_prefix(std::min(text.size(), static_cast<size_t>(end - text.begin()) + 1));
  return value;
}

int64_t take_days(std::string_view& text) {
  constexpr int cycle_years = 400;
  constexpr int64_t cycle_days = 146097;
  const int written = take_number(text);
  const int full_year = text.ends_with("BC") ? 1 - written : written;
  const std::chrono::month in_year(static_cast<unsigned>(take_number(text)));
  // The library's years stop long before the server's do.
  const std::chrono::sys_days in_cycle = std::chrono::year(full_year % cycle_years) / in_year / take_number(text);
  return in_cycle.time_since_epoch().count() + (full_year / cycle_years * cycle_days);
}

void add_json_string(std::string_view text, std::string& json) {
  json += '"';
  for (const char c : text) {
    if (c == '"' || c == '\\') json += '\\';
    if (static_cast<unsigned char>(c) < ' ') {
      json += fmt("\\u{:04x}", static_cast<int>(c));
    } else {
      json += c;
    }
  }
  json += '"';
}

// The element at the front. None for NULL.
std::optional<std::string> take_element(Bytes& array) {
  if (!array.rest().starts_with('"')) {
    const std::string_view bare = array.take(array.rest().find_first_of(",}"));
    return bare == "NULL" ? std::nullopt : std::optional(std::string(bare));
  }
  std::string element;
  array.letter();
  for (char c = array.letter(); c != '"'; c = array.letter()) element += c == '\\' ? array.letter() : c;
  return element;
}

void array_as_json(Form element, std::string_view text, std::string& json) {
  Bytes array(text);
  array.take(text.find('{'));  // any bounds
  std::string respelled;
  while (!array.empty()) {
    if (const size_t mark = std::string_view("{},").find(array.rest().front()); mark != std::string_view::npos) {
      array.letter();
      json += std::string_view("[],")[mark];
    } else if (const auto value = take_element(array)) {
      respell(element == Form::Array ? Form::Printed : element, Form::Printed, *value, respelled);
      add_json_string(respelled, json);
    } else {
      json += "null";
    }
  }
}

}  // namespace

int32_t date_from_text(std::string_view text) {
  if (text.ends_with("infinity")) return (text.starts_with('-') ? -1 : 1) * std::numeric_limits<int32_t>::max();
  return static_cast<int32_t>(take_days(text));
}

int64_t timestamp_from_text(std::string_view text) {
  if (text.ends_with("infinity")) return (text.starts_with('-') ? -1 : 1) * std::numeric_limits<int64_t>::max();
  const size_t point = text.find('.');
  std::string fraction(point == std::string_view::npos ? "" : text.substr(point + 1, 6));
  fraction.resize(std::min(fraction.size(), fraction.find_first_not_of("0123456789")));
  fraction.resize(6, '0');
  const int64_t days = take_days(text);
  int64_t seconds = 0;
  for (int part = 0; part < 3; ++part) seconds = (seconds * 60) + take_number(text);
  std::string_view digits = fraction;
  int64_t value = 0;
  if (__builtin_mul_overflow(days, microseconds_in_a_day, &value) ||
      __builtin_add_overflow(value, (seconds * 1'000'000) + take_number(digits), &value)) {
    return std::numeric_limits<int64_t>::max();
  }
  return value;
}

void bytes_from_hex(std::string_view hex, std::string& bytes) {
  bytes.clear();
  for (Bytes rest(hex); !rest.empty();) {
    if (rest.rest().starts_with('-')) rest.letter();
    const std::string_view pair = rest.take(2);
    uint8_t byte = 0;
    if (std::from_chars(pair.begin(), pair.end(), byte, 16).ptr != pair.end()) refuse_message();
    bytes += static_cast<char>(byte);
  }
}

void respell(Form form, Form element, std::string_view text, std::string& result) {
  result.clear();
  if (form == Form::Array) {
    array_as_json(element, text, result);
    return;
  }
  result = form == Form::Padded ? text.substr(0, text.find_last_not_of(' ') + 1) : text;
  if (form == Form::Interval) std::erase(result, '+');
  if ((form == Form::Date || form == Form::Timestamp) && result.ends_with(" BC")) {
    result.resize(result.size() - 3);
    result.insert(std::min(result.find(' '), result.size()), " (BC)");
  }
}

void spell_numeric(std::string_view bytes, std::string& text) {
  constexpr uint16_t negative = 0x4000;
  constexpr uint16_t not_a_number = 0xC000;
  constexpr uint16_t infinite = 0xD000;
  Bytes value(bytes);
  const int count = value.number<int16_t>();
  const int weight = value.number<int16_t>();
  const auto sign = value.number<uint16_t>();
  const size_t scale = value.number<uint16_t>();
  if (sign >= not_a_number) {
    text = sign == not_a_number ? "NaN" : sign == infinite ? "Infinity" : "-Infinity";
    return;
  }
  // Each group is four digits, and the one at index `weight` is the last before the point.
  const auto add_group = [&](int index) {
    const int group = index >= 0 && index < count ? value.number<uint16_t>() : 0;
    for (const int unit : {1000, 100, 10, 1}) text += static_cast<char>('0' + (group / unit % 10));
  };
  text = "0";
  for (int index = 0; index <= weight; ++index) add_group(index);
  text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
  if (sign == negative) text.insert(0, 1, '-');
  if (scale == 0) return;
  text += '.';
  const size_t size = text.size() + scale;
  for (int index = weight + 1; text.size() < size; ++index) add_group(index);
  text.resize(size);
}

}  // namespace granary::sources::postgres
