#pragma once

#include <charconv>
#include <string_view>
#include <utility>

#include "base/text.hpp"

namespace granary::history {

// Consumes a text from its front.
struct Scanner {
  std::string_view rest;

  bool take(char c) {
    if (rest.empty() || rest.front() != c) return false;
    rest.remove_prefix(1);
    return true;
  }

  template <class Predicate>
  std::string_view run_of(const Predicate& is_wanted) {
    size_t count = 0;
    while (count < rest.size() && is_wanted(rest[count])) ++count;
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  }

  std::string_view digits() {
    return run_of([](char c) { return is_digit(c); });
  }

  std::string_view letters() {
    return run_of([](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); });
  }

  std::string_view any_of(std::string_view characters) {
    return run_of([&](char c) { return characters.contains(c); });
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

}  // namespace granary::history
