#pragma once

#include <string>
#include <string_view>

namespace granary::cli {

// Results, to standard output. These throw if it can't be written.
void print(std::string_view text);
void print_line(std::string_view text);
void flush_results();

// A line of progress, a warning or an error, to standard error. It is made printable.
void print_note(std::string_view text);

// Spells out control characters as \n or \x1b, so that users' text can't steer a terminal. Those in `keep` stay.
std::string printable(std::string_view text, std::string_view keep = {});

// The number of terminal columns that a text takes.
size_t display_width(std::string_view text);

}  // namespace granary::cli
