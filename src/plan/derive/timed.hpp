#pragma once

#include "plan/stages.hpp"

namespace granary::plan {

// Rows, and the two of their columns that say when each holds.
struct Timed {
  sql::Rel rows;
  std::string from;
  std::string until;
};

// One or the other, with these columns and the bounds.
inline Timed choose(Stages& stages, const Guard& when, const Timed& timed, const Timed& otherwise,
                    const Names& columns) {
  const auto rows_of = [&](const Timed& each) { return each.rows.select(concat(columns, {each.from, each.until})); };
  return {stages.choose("history", when, rows_of(timed), rows_of(otherwise)), timed.from, timed.until};
}

}  // namespace granary::plan
