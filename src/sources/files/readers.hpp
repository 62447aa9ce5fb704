#pragma once

#include <functional>

#include "sources/files/row.hpp"
#include "sources/files/text_stream.hpp"

// One reader for each format of text. Each gives the sink its columns and rows, and returns Part::whole_lines.
namespace granary::sources {

// The same text again, from its start.
using Reopen = std::function<TextStream()>;

int64_t read_delimited(TextStream& text, const Reopen& reopen, const Reading& reading, char usual_delimiter,
                       Sink& sink);
int64_t read_lines(TextStream& text, Sink& sink);
int64_t read_json(TextStream& text, const Reading& reading, Sink& sink);
int64_t read_json_lines(TextStream& text, const Reading& reading, Sink& sink);

}  // namespace granary::sources
