#pragma once

#include "sources/connector.hpp"
#include "sources/files/text_stream.hpp"

// One reader for each format of text. Each gives the sink its columns and rows, and returns Part::whole_lines.
namespace granary::sources {

int64_t read_delimited(TextStream& text, const project::SourceTable& table, char usual_delimiter, Sink& sink);
int64_t read_lines(TextStream& text, Sink& sink);
int64_t read_json(TextStream& text, const project::FileSettings& settings, Sink& sink);
int64_t read_json_lines(TextStream& text, const project::FileSettings& settings, Sink& sink);

}  // namespace granary::sources
