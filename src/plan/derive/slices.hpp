#pragma once

#include "plan/derive/dependency.hpp"
#include "plan/derive/timed.hpp"

// A join on a key and on time hashes only the key, and then tries every pair of that key's rows. So the time of a key
// with very many versions is divided into slices, whose number is one more equality to hash.
namespace granary::plan {

// A key with no more rows than this on either side is joined as it is.
constexpr int64_t uncrowded_rows = 500;

// The two sides of a join. Where no key is crowded, they have the rows that they had.
struct Sliced {
  Timed ours;  // a row with an interval comes once for each of its slices
  Timed theirs;
  sql::Exprs same_slice;  // hold just once for each pair that matches and has an instant in common
  sql::Expr is_first;     // of the copies of a row of ours; null if there can be no copies

  // The join's condition, given its own.
  sql::Expr meet(sql::Exprs conditions) const;
};

// For rows of ours that meet those of theirs that they overlap. Crowded keys are looked for only if `is_worth_it`, a
// guard that may be null.
Sliced sliced_by_interval(Stages& stages, const Timed& ours, const Timed& theirs, const Matches& matches,
                          const Guard& is_worth_it = {});

// For rows of ours that meet those that hold at their `from`.
Sliced sliced_by_start(Stages& stages, Timed ours, const Timed& theirs, const Matches& matches,
                       const Guard& is_worth_it = {});

}  // namespace granary::plan
