#pragma once

#include "sql/rel.hpp"

namespace granary::load {

sql::Columns time_columns(const std::string& surrogate);

// HHMM.
sql::Expr time_key_of(const sql::Expr& time);

// All the dimension's rows.
sql::Rel minutes_of_day(const std::string& surrogate);

}  // namespace granary::load
