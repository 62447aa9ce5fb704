#pragma once

#include "sql/rel.hpp"

namespace granary::sql::trino {

// The same rows from only what Trino always runs. No subquery and no unnest is left in an expression, the only lateral
// join is an inner one to a table function, and each field of an Aggregate or a Window is one function. A
// window's own order, but for a quantile's, is one column of distinct numbers; that of arg_max() includes its key.
Rel lowered(const Rel& rel);

struct Ordered {
  Rel rows;  // with more columns, which `order` reads
  std::vector<SortKey> order;
};

// Trino keeps only the outermost ORDER BY, so the one beneath any projections is brought out.
Ordered with_order(const Rel& rel);

}  // namespace granary::sql::trino
