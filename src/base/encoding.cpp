#include "base/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <cerrno>
#include <clocale>
#include <cwctype>
#include <filesystem>

#include "base/text.hpp"

namespace granary {
namespace {

constexpr std::string_view no_break_space = "\u00A0";

}  // namespace

Decoder::Decoder(const Text& encoding) : handle_(iconv_open("UTF-8", encoding.value.c_str())) {
  if (reinterpret_cast<intptr_t>(handle_) == -1) {
    throw invalid(encoding.where, fmt("there is no encoding '{}'", encoding.value),
                  "the usual ones are utf-8, utf-16, windows-1252 and latin1");
  }
}

Decoder::~Decoder() {
  iconv_close(handle_);
}

bool Decoder::decode(std::string& bytes, std::string& text) {
  constexpr size_t most_growth = 4;
  char* in = bytes.data();
  size_t in_left = bytes.size();
  const size_t start = text.size();
  bool valid = true;
  text.resize_and_overwrite(start + (in_left * most_growth), [&](char* data, size_t size) {
    char* out = data + start;
    size_t out_left = size - start;
    valid = iconv(handle_, &in, &in_left, &out, &out_left) != static_cast<size_t>(-1) || errno != EILSEQ;
    return size - out_left;
  });
  bytes.erase(0, bytes.size() - in_left);
  return valid;
}

bool is_ascii(std::string_view bytes) {
  return std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; });
}

bool is_utf8(std::string_view bytes) {
  if (is_ascii(bytes)) return true;
  std::string rest(bytes);
  std::string text;
  return Decoder({"UTF-8"}).decode(rest, text) && rest.empty();
}

std::string_view unpadded(std::string_view text) {
  text = trim(text);
  while (text.starts_with(no_break_space)) text = trim(text.substr(no_break_space.size()));
  while (text.ends_with(no_break_space)) text = trim(text.substr(0, text.size() - no_break_space.size()));
  return text;
}

std::string caseless(std::string_view text) {
  static auto* const unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  if (is_ascii(text) || unicode == nullptr || !is_utf8(text)) return lower(text);
  std::u32string letters = std::filesystem::path(text).u32string();
  for (char32_t& letter : letters) letter = letter == U'\u00A0' ? U' ' : towlower_l(letter, unicode);
  return std::filesystem::path(letters).string();
}

}  // namespace granary
