#pragma once

#include <optional>

#include "plan/derive/restrict.hpp"

namespace granary::plan {

// A change that can't be narrowed to some of a query's rows.
class ReachesEveryRow : public std::runtime_error {
 public:
  explicit ReachesEveryRow(const std::string& through)
      : std::runtime_error("a change reaches every row through " + through) {}
};

struct AffectedKeys {
  Restriction restriction;
  int64_t count = 0;
};

// The values of `key` for which the query's rows may differ from those of the last load; none if no change reaches
// it. There may be more than differ, which costs only time. Throws ReachesEveryRow.
std::optional<AffectedKeys> affected_keys(Evaluator& evaluator, const sql::Rel& query, const Names& key);

// Why a change in an input of this operator, or in this dependency, can't be narrowed. Empty if it can.
std::string obstacle(const sql::Rel& op);
std::string obstacle(const sql::Rel& op, const Dependency& dependency);

}  // namespace granary::plan
