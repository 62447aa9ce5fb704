#pragma once

#include "sql/expr.hpp"

// Between instants, which are UTC, and the wall clock of a time zone. Both are TIMESTAMPs.
namespace granary::plan {

sql::Expr wall_time(const sql::Expr& instant, const std::string& zone);

// The first instant of the day, even where the clocks skip or repeat its midnight.
sql::Expr start_of_day(const sql::Expr& midnight, const std::string& zone);

// What a result of start_of_day() was made from. Null for any other expression, and in UTC.
sql::Expr midnight_of(const sql::Expr& start);

sql::Expr just_before(const sql::Expr& time);

}  // namespace granary::plan
