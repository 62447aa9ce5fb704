#include "base/duration_text.hpp"

#include <array>

#include "base/text.hpp"

namespace granary {
namespace {

using namespace std::chrono_literals;

constexpr std::array<std::pair<std::chrono::seconds, char>, 3> units{{{24h, 'd'}, {1h, 'h'}, {1min, 'm'}}};

}  // namespace

std::string to_text(const Duration& duration) {
  if (duration.months > 0) return fmt("{}mo", duration.months);
  for (const auto& [unit, letter] : units) {
    if (duration.exact >= unit && duration.exact % unit == 0s) return fmt("{}{}", duration.exact / unit, letter);
  }
  return fmt("{}s", duration.exact / 1s);
}

std::string roughly(std::chrono::microseconds length) {
  for (const auto& [unit, letter] : units) {
    if (length >= 2 * unit) return fmt("{}{}", length / unit, letter);
  }
  return fmt("{}s", length / 1s);
}

}  // namespace granary
