#pragma once

#include "engine/trino/placement.hpp"

// Statements on what is no part of the warehouse: scratch, hidden builds, and files that DuckDB has attached.
namespace granary::engine::trino {

sql::TableName table_of(const sql::Statement& statement);

bool is_temporary(const sql::TableName& table);

int64_t execute_temporary(Engines& engines, Placement& placement, const sql::Statement& statement);

// Makes an Iceberg table of these rows, as added by that write. Returns their number.
int64_t create_stored(Engines& engines, const std::string& name, const sql::trino::Select& rows, int64_t added_by);

}  // namespace granary::engine::trino
