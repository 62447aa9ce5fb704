#pragma once

#include "plan/derive/timed.hpp"

// A shortcut for the history of a GROUP BY. Cutting each row wherever its group changes costs the square of the group's
// size, so counts, sums, averages and extremes are carried from one change to the next instead.
namespace granary::plan {

// Whether a term can be taken back from a sum of this type with no trace.
bool is_exact_sum(const sql::Type& type);

// The history of an Aggregate whose input is these rows, by the usual way.
using ByCutting = std::function<Timed(const sql::Rel& aggregate, const Timed& input)>;

// A running sum of floats may change in its last digit at a row that adds nothing, which would start a version.
enum class Floats : uint8_t { MustHoldStill, MayRound };

// The same by the shortcut, as far as it applies.
Timed running_totals(Stages& stages, const sql::Rel& aggregate, const Timed& input, Floats floats,
                     const ByCutting& by_cutting);

}  // namespace granary::plan
