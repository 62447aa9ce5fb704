#pragma once

#include "compile/tables/refresh.hpp"

namespace granary::compile {

sql::Columns date_columns(const project::Model& dimension);

// YYYYMMDD.
sql::Expr date_key_of(const sql::Expr& date);

// Brings the years in the tally of a table with roles up to date with its changes, or with all its rows. Throws for a
// date that no date key can hold.
void track_years(Workbench& bench, Draft& fact, bool afresh);

// The years that the dimension must cover: those declared, and those that these tables use.
std::optional<Years> years_needed(const project::Model& dimension, const std::vector<const Draft*>& facts);

// Those that it does.
std::optional<Years> years_covered(const Draft& dimension);

int64_t load_date_dimension(Workbench& bench, const BoundModel& model, const std::optional<Years>& years, Draft& draft);

}  // namespace granary::compile
