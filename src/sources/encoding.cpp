#include "sources/encoding.hpp"

#include <iconv.h>

#include <algorithm>
#include <cerrno>

#include "base/text.hpp"

namespace granary::sources {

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

bool is_utf8(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; })) return true;
  std::string rest(bytes);
  std::string text;
  return Decoder({"UTF-8"}).decode(rest, text) && rest.empty();
}

void spell_bytes(std::string_view bytes, std::string& text) {
  constexpr std::string_view digits = "0123456789ABCDEF";
  text.clear();
  for (const unsigned char byte : bytes) text += {'\\', 'x', digits[byte >> 4U], digits[byte & 0xFU]};
}

}  // namespace granary::sources
