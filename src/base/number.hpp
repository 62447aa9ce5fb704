#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace granary {

// None unless all of the text is a number that the type holds. `how` is a base or a format, as from_chars takes them.
template <class Number>
std::optional<Number> parse_number(std::string_view text, auto... how) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, how...);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

}  // namespace granary
