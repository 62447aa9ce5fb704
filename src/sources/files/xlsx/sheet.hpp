#pragma once

#include "sources/files/row.hpp"

namespace granary::sources::xlsx {

// Gives the sink the columns and rows of a table's sheet. A row's line is its number in the sheet.
void read_sheet(const std::filesystem::path& file, const std::string& name, const Reading& reading, Sink& sink);

}  // namespace granary::sources::xlsx
