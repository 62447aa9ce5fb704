#pragma once

#include "sources/files/text_stream.hpp"

namespace granary::sources {

// JSON text for the parser, which refuses two things that common writers give. Half a surrogate pair, left by cutting a
// string inside an emoji, becomes U+FFFD. Python's bare NaN and Infinity become strings.
class JsonCharacters {
 public:
  explicit JsonCharacters(TextStream& text) : text_(&text) {}
  explicit JsonCharacters(std::string_view line) : line_(line) {}

  // As the parser pulls characters: it reads each once.
  struct Cursor {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    JsonCharacters* characters = nullptr;  // null at the end

    bool done() const { return characters == nullptr || characters->done(); }
    char operator*() const { return characters->next(); }
    Cursor& operator++() { return *this; }
    bool operator==(const Cursor& other) const { return done() == other.done(); }
  };

 private:
  bool done() { return given_ == mended_.size() && peek() == TextStream::end; }

  char next() {
    if (given_ < mended_.size()) return mended_[given_++];
    const char c = take();
    if (c == '"') in_string_ = !in_string_;
    if (in_string_ ? c != '\\' : c != 'N' && c != 'I' && (c != '-' || peek() != 'I')) return c;
    mended_ = in_string_ ? escapes() : word(c);
    given_ = 1;
    return mended_[0];
  }

  int peek() {
    if (text_ != nullptr) return text_->peek();
    return line_.empty() ? TextStream::end : static_cast<unsigned char>(line_.front());
  }

  char take() {
    if (text_ != nullptr) return static_cast<char>(text_->take());
    const char c = line_.front();
    line_.remove_prefix(1);
    return c;
  }

  std::string escapes();
  std::string word(char first);

  TextStream* text_ = nullptr;
  std::string_view line_;
  std::string mended_;
  size_t given_ = 0;
  bool in_string_ = false;
};

}  // namespace granary::sources
