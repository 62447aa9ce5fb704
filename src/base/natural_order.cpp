#include "base/natural_order.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace granary {
namespace {

// Takes the digits that start the text, and gives what sorts as their number does.
std::pair<size_t, std::string_view> take_number(std::string_view& text) {
  std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  digits.remove_prefix(std::min(digits.size(), digits.find_first_not_of('0')));
  return {digits.size(), digits};
}

}  // namespace

bool comes_before(std::string_view name, std::string_view other) {
  std::string_view a = name;
  std::string_view b = other;
  while (!a.empty() && !b.empty()) {
    if (is_digit(a[0]) && is_digit(b[0])) {
      if (const auto order = take_number(a) <=> take_number(b); std::is_neq(order)) return std::is_lt(order);
    } else if (a[0] != b[0]) {
      return a < b;
    } else {
      a.remove_prefix(1);
      b.remove_prefix(1);
    }
  }
  return a.empty() && b.empty() ? name < other : a.empty();
}

}  // namespace granary
