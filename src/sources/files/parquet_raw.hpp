#pragma once

#include "engine/database.hpp"
#include "sources/files/parquet_footer.hpp"

namespace granary::sources {

// How to get a column's exact values from its raw ones.
struct ExactColumn {
  sql::Type type;  // as a sink takes it; empty if it stays as the engine describes it
  Names steps;     // expressions, each over the column as the step before left it
};

// `column` is a quoted name in `scan`, which has the leaf raw. None if the engine's own reading loses nothing.
std::optional<ExactColumn> exact_column(engine::Database& session, const std::string& scan, const std::string& column,
                                        const ParquetFooter::Leaf& leaf);

// The query with its column put through the steps.
std::string after_steps(std::string select, const std::string& column, const Names& steps);

// The most that exact_column() takes.
constexpr int64_t widest_raw_decimal = 76;

}  // namespace granary::sources
