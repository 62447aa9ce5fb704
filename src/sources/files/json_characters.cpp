#include "sources/files/json_characters.hpp"

#include <cctype>

#include "base/number.hpp"
#include "base/text.hpp"

namespace granary::sources {
namespace {

constexpr size_t escape_size = 6;  // \uXXXX
constexpr unsigned high_half = 0xD800;
constexpr unsigned low_half = 0xDC00;

bool is_half(std::string_view escape, unsigned half) {
  constexpr int hexadecimal = 16;
  constexpr unsigned leading_bits = 0xFC00;
  return escape.size() == escape_size &&
         (parse_number<unsigned>(escape.substr(2), hexadecimal).value_or(0) & leading_bits) == half;
}

}  // namespace

// The escape whose backslash was just taken, and those that might complete it.
std::string JsonCharacters::escapes() {
  constexpr std::string_view replacement = "\\ufffd";
  std::string all;
  for (std::string high;; take()) {
    std::string escape = "\\";
    if (peek() != TextStream::end) escape += take();
    while (escape.starts_with("\\u") && escape.size() < escape_size && std::isxdigit(peek()) != 0) escape += take();
    if (is_half(escape, low_half)) return all.append(high.empty() ? std::string(replacement) : high + escape);
    if (!high.empty()) all += replacement;
    if (!is_half(escape, high_half)) return all + escape;
    if (peek() != '\\') return all.append(replacement);
    high = escape;
  }
}

std::string JsonCharacters::word(char first) {
  std::string word(1, first);
  while (std::isalpha(peek()) != 0) word += take();
  return contains({"NaN", "Infinity", "-Infinity"}, word) ? enclosed(word, '"') : word;
}

}  // namespace granary::sources
