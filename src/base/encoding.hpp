#pragma once

#include <string_view>

#include "base/error.hpp"

namespace granary {

constexpr std::string_view byte_order_mark = "\uFEFF";

// Turns bytes into UTF-8, a block at a time.
class Decoder {
 public:
  // Throws an Error of kind Invalid if there is no such encoding.
  explicit Decoder(const Text& encoding);
  ~Decoder();
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;

  // Moves whole characters from the front of `bytes` to the end of `text`. False if it stopped at an invalid one.
  bool decode(std::string& bytes, std::string& text);

 private:
  void* handle_;
};

bool is_ascii(std::string_view bytes);
bool is_utf8(std::string_view bytes);

// Without white space at either end, even of the kind that doesn't break a line.
std::string_view unpadded(std::string_view text);

// In lower case in any alphabet, and with plain spaces for those that don't break.
std::string caseless(std::string_view text);

}  // namespace granary
