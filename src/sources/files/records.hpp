#pragma once

#include <functional>

#include "sources/files/row.hpp"
#include "sources/files/text_stream.hpp"

namespace granary::sources {

struct Dialect {
  char delimiter = ',';
  std::optional<char> quote = '"';
  std::optional<char> escape;  // other than a second quote
  // No field holds a delimiter or a line end, so a quote that doesn't enclose a whole field is a character.
  bool is_plain = false;
};

// Splits delimited text into records, as in RFC 4180. A quote is special only at the start of a field.
class Records {
 public:
  // `is_plain` has the last word on Dialect::is_plain. It is asked only once that matters.
  Records(TextStream& text, const Dialect& dialect, std::function<bool()> is_plain = {})
      : text_(text), dialect_(dialect), is_plain_(std::move(is_plain)) {}

  // Skips records whose fields are all blank. False at the end of the file.
  bool next();

  // A header written "a, b, c" shows that the spaces go with the delimiter. They are dropped from it too.
  void learn_spacing();

  // Quotes and escapes keep a field from being NULL, unless the whole record is quoted.
  void apply_nulls(const project::FileSettings& settings);

  // Drops fields from its end, or adds NULLs there.
  void resize(size_t count);

  // Those that no table has room for are joined in the last.
  std::span<const Value> fields() const { return {fields_.data(), std::min(count_, most_fields)}; }
  size_t count() const { return count_; }
  int64_t line() const { return line_; }
  int64_t last_line() const { return last_line_; }
  bool follows_gap() const { return follows_gap_; }
  bool has_stray_quote() const { return stray_quote_; }
  int64_t whole_lines() const { return whole_lines_; }

 private:
  static constexpr size_t most_fields = most_columns + 1;

  enum class Writing : uint8_t { Bare, Quoted, Escaped };

  bool is_plain();
  void read_record();
  bool read_field(std::string& field);
  void read_bare(std::string& field);
  void read_quoted(std::string& field);
  void unquote_if_enclosed(std::string& field);
  void read_escape(std::string& field);
  Error unclosed(int64_t line) const;

  TextStream& text_;
  Dialect dialect_;
  std::function<bool()> is_plain_;
  std::vector<Value> fields_;
  std::vector<Writing> writings_;    // of those
  Writing writing_ = Writing::Bare;  // of the one that is being read
  size_t count_ = 0;
  int64_t line_ = 0;
  int64_t last_line_ = 0;
  int64_t whole_lines_ = 0;
  bool follows_gap_ = false;
  bool stray_quote_ = false;
  bool drops_spaces_ = false;
};

}  // namespace granary::sources
