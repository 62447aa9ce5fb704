#pragma once

#include "plan/derive/evaluator.hpp"

namespace granary::plan {

// Whether the query's changes follow from its inputs' changes alone: none lies under a group, a window or a LIMIT.
bool has_signed_changes(const Evaluator& evaluator, const sql::Rel& query);

struct SignedChanges {
  // The query's rows now less its rows at the last load, exactly, with sign_column as a count; pairs may cancel. Null
  // if no change can reach it.
  sql::Rel rows;
  Escapes escapes;
  std::vector<sql::Rel> of_feeds;  // the stages that hold the inputs' changes
};

// If the caller cancels the pairs in the result, changes that pass straight to it needn't be netted and stored first.
enum class Netting : uint8_t { AtTheScans, ByTheCaller };

SignedChanges signed_changes(Evaluator& evaluator, const sql::Rel& query, Netting netting);

}  // namespace granary::plan
