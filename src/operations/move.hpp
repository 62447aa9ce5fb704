#pragma once

#include "runtime/runtime.hpp"

// Whole warehouses, from one engine to the other.
namespace granary::operations {

struct Moved {
  int64_t tables = 0;
  int64_t rows = 0;
};

// Fills the project's warehouse on Trino from a DuckDB file, which it doesn't change. It is all or nothing.
Moved move_to_cluster(const runtime::Context& context, const std::filesystem::path& file);

// Makes a new DuckDB warehouse of one that is on Trino.
void copy_from_cluster(runtime::Runtime& runtime, const std::filesystem::path& file);

}  // namespace granary::operations
