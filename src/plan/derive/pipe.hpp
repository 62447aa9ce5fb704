#pragma once

#include "plan/derive/restrict.hpp"

namespace granary::plan {

struct AffectedKeys {
  sql::Rel stage;  // null if no change can reach the query
  Restriction restriction;
  Escapes escapes;  // the changes that can't be narrowed to some of its rows
};

// The values of `key` for which the query's rows may differ from those of the last load. There may be more than
// differ, which costs only time.
AffectedKeys affected_keys(Evaluator& evaluator, const sql::Rel& query, const Names& key);

// Why a change in an input of this operator, or in this dependency, can't be narrowed. Empty if it can.
std::string obstacle(const sql::Rel& op);
std::string obstacle(const sql::Rel& op, const Dependency& dependency);

}  // namespace granary::plan
