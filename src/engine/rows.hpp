#pragma once

#include <optional>
#include <string>
#include <vector>

namespace granary::engine {

// A value in DuckDB's text form, or NULL.
using Cell = std::optional<std::string>;
using Row = std::vector<Cell>;
using Rows = std::vector<Row>;

}  // namespace granary::engine
