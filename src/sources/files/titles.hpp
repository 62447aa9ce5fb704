#pragma once

#include "sources/files/header.hpp"

// Tells titles and notes above a table from its header, by how the rows are filled.
namespace granary::sources {

// Whether a row above the header might be a table's, so that passing over it could lose it.
bool may_hold_data(std::span<const Row> rows, size_t header);

// There is at least one row.
Heading heading_by_shape(std::span<const Row> rows);

}  // namespace granary::sources
