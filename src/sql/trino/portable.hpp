#pragma once

#include "sql/expr.hpp"
#include "sql/trino/types.hpp"

// How a value gets from one engine to the other. Its portable text is the one that Trino's protocol has: base64 for
// bytes, and JSON arrays for lists and rows.
namespace granary::sql::trino {

// In DuckDB.
Expr to_portable(const Expr& value, const Type& type);
Expr from_portable(const Expr& portable, const Type& type);

// In Trino.
std::string from_portable(const std::string& portable, const Type& type);

// In Trino: a value of a Parquet file that DuckDB may have written.
std::string from_parquet(const std::string& value, const Type& type);

// Whether a Hive table over Parquet has this type, so that it needn't travel as text.
bool lands_as_it_is(const Type& type);

// In DuckDB: the value as it is written to Parquet for such a table.
Expr to_landed(const Expr& value, const Type& type);

}  // namespace granary::sql::trino
