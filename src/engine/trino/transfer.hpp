#pragma once

#include "engine/trino/link.hpp"
#include "sql/trino/print.hpp"

// Moving rows between DuckDB and the cluster.
namespace granary::engine::trino {

// Up to this many, rows are written into statements, which is quicker than making a table.
int64_t few_rows(const sql::Columns& columns);

// Returns a SELECT by which the cluster reads this table of DuckDB's.
std::string ship(Link& link, const sql::TableName& table, const Temporary& shape);

// Makes a table in DuckDB of the cluster's rows, in their order, and returns their number. If there are more than
// `most`, it stops there and makes none.
std::optional<int64_t> fetch(Link& link, const sql::TableName& table, const sql::trino::Select& select,
                             std::optional<int64_t> most = {});

// Database::read_in_place().
sql::Rel read_in_place(Link& link, const std::vector<ParquetFile>& files, const sql::Columns& columns,
                       const Names& numbering);

}  // namespace granary::engine::trino
