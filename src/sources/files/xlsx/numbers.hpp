#pragma once

#include <cstdint>
#include <string>

// A workbook keeps numbers, dates and times all as doubles, and only a cell's format tells them apart.
namespace granary::sources::xlsx {

struct NumberFormat {
  bool has_date = false;
  bool has_time = false;
  bool is_elapsed = false;   // its hours go past 24
  bool may_be_time = false;  // in some languages, though it is a date in others
  size_t width = 0;          // to which it pads whole numbers with zeros, as for postal codes
};

NumberFormat built_in_format(int id);

// From a code such as "d/m/yyyy h:mm".
NumberFormat format_from_code(std::string_view code);

// A date or time in ISO 8601, or a number to the 15 digits that Excel shows. What is no number is left as it is.
std::string spell_number(const std::string& stored, const NumberFormat& format, bool counts_from_1904);

}  // namespace granary::sources::xlsx
