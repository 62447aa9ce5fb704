#pragma once

#include <string_view>

#include "base/error.hpp"

namespace granary::sources {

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

bool is_utf8(std::string_view bytes);

// Replaces `text` by the bytes as DuckDB spells a BLOB.
void spell_bytes(std::string_view bytes, std::string& text);

}  // namespace granary::sources
