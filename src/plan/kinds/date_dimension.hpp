#pragma once

#include "plan/kinds/kind.hpp"

// A row for each day of some years.
namespace granary::plan {

// A key is YYYYMMDD.
constexpr int year_place = 10000;

// The column under which the dimension's Tally has the years that it covers, or is to cover.
inline const std::string covered_column = "date";

// Those from its `from` to its `to`, if it has either.
std::optional<Years> declared_years(const project::Model& dimension);

std::optional<Years> spanning(const std::optional<Years>& a, const std::optional<Years>& b);
std::optional<Years> years_in(const Tally& tally, const std::string& column);

const Kind& date_dimension_kind();

}  // namespace granary::plan
