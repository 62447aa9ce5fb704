#pragma once

#include <optional>

#include "plan/periods.hpp"

// $period_start and $period_end in a tree. Each stands there as a cast of its own name, which has the right type and
// fails if it is ever evaluated: to TIMESTAMP for the instant, or to DATE for its day in the project's time zone.
namespace granary::plan {

inline const std::string period_start = "$period_start";
inline const std::string period_end = "$period_end";

bool is_parameter(const sql::ExprNode& node);

// At any depth, subqueries included.
bool has_parameter(const sql::Expr& expr);
bool has_parameter(const sql::Rel& rel);

// With the bounds of the period that starts at `start`, which for an opaque node must be a constant.
sql::Expr in_period(const sql::Expr& expr, const Periods& periods, const sql::Expr& start);
sql::Rel in_period(const sql::Rel& rel, const Periods& periods, const sql::Expr& start);

// For a row with these columns, the starts of the only periods in which the expressions can differ from the period
// before: `paid < $period_end` turns just once. None if they may differ in every period.
std::optional<sql::Exprs> turning_points(const sql::Exprs& exprs, const Names& columns, const Periods& periods);

// The same query, with each test of a parameter as a filter of its own, as near to its table as it can go.
sql::Rel sink_period_tests(const sql::Rel& rel);

}  // namespace granary::plan
