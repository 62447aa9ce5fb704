#pragma once

#include "sql/rel.hpp"

namespace granary::plan {

// The same rows with just `columns`, from a tree that computes and scans only what those need.
sql::Rel prune(const sql::Rel& rel, const Names& columns);

}  // namespace granary::plan
