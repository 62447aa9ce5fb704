#pragma once

#include "engine/trino/engines.hpp"
#include "sql/trino/print.hpp"

// Moving rows between DuckDB and the cluster.
namespace granary::engine::trino {

// Up to this many, a result is fetched, which is quicker than making a table and dropping it.
int64_t most_fetched_rows(const sql::Columns& columns);

// Gives a table of DuckDB's the `select` by which the cluster reads it.
void ship(Engines& engines, const sql::TableName& table, Temporary& shipped);

// The cluster's rows for DuckDB, in their order. Null if there are more than `most`, where it stops.
sql::Rel fetch(Engines& engines, const sql::trino::Select& select, std::optional<int64_t> most = {});

// Database::read_in_place().
sql::Rel read_in_place(Engines& engines, const std::vector<ParquetFile>& files, const sql::Columns& columns,
                       const Names& numbering);

}  // namespace granary::engine::trino
