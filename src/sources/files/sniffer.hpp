#pragma once

#include "sources/files/header.hpp"
#include "sources/files/records.hpp"

// The engine's sniff_csv would not do. It skips as titles the rows that fit badly, takes # for a comment and an
// apostrophe for a quote, never says that it is unsure, and is slower than reading a small file.
namespace granary::sources {

// A file's first rows, as a dialect divides them.
struct Sample {
  Dialect dialect;
  std::vector<Row> rows;
  Heading heading;
  size_t above = 0;  // how many of them are the titles and the header
  size_t width = 0;  // of the table

  std::span<const Row> beneath() const { return std::span(rows).subspan(above); }
};

// So that files divided by it often do without quotes.
inline bool is_rare_in_text(char delimiter) {
  return delimiter == '\t' || delimiter == '|';
}

// Finds the delimiter and the header of the text that comes next, and remembers them for later files. Throws if it can
// be read in more ways than one. Takes only a line that states the delimiter.
Sample sniff(TextStream& text, const Reading& reading, char usual_delimiter);

}  // namespace granary::sources
