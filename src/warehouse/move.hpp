#pragma once

#include "warehouse/warehouse.hpp"

// Whole warehouses, from one engine to the other.
namespace granary::warehouse {

struct Moved {
  int64_t tables = 0;
  int64_t rows = 0;
};

// Fills the project's warehouse on Trino from a DuckDB file, which it doesn't change. It is all or nothing.
Moved move_to_cluster(const Context& context, const std::filesystem::path& file);

// Makes a new DuckDB warehouse of one that is on Trino.
void copy_from_cluster(Warehouse& warehouse, const std::filesystem::path& file);

}  // namespace granary::warehouse
