#pragma once

#include "compile/model.hpp"
#include "compile/rewrite/restrict.hpp"
#include "compile/tables/draft.hpp"

// What loading any model has in common: choosing between the pipe and the slow path, and checking what comes out.
namespace granary::compile {

struct Inputs {
  Feeds feeds;
  std::string full_because;  // why this load can't be incremental, if it can't
};

struct Outcome {
  bool reached = false;      // some change bore on the model
  std::string full_because;  // empty if it was incremental
  int64_t rows_computed = 0;
};

// Computes the rows with the keys that `only` picks, or all rows if that is null, and puts them in the draft.
// Returns their number.
using Recompute = std::function<int64_t(Evaluator& evaluator, const Restriction* only, Draft& draft)>;

// The draft is untouched if this throws.
Outcome refresh(Workbench& bench, const BoundModel& model, const Inputs& inputs, Draft& draft,
                const Recompute& recompute);

// The model's query, for the keys that a Recompute is asked for.
sql::Rel wanted_rows(Evaluator& evaluator, const BoundModel& model, const Restriction* only);

// The part of a Recompute that follows the query, for a table whose key the query gives. `complete` may write to the
// stored rows before they are checked.
int64_t merge_rows(Workbench& bench, const BoundModel& model, const sql::Rel& rows, const Restriction* only,
                   Draft& draft, const std::function<void(const sql::Rel&)>& complete = {});

// Throws if a check is false for one of `rows`.
void enforce_checks(Workbench& bench, const BoundModel& model, const sql::Rel& rows);

// Says that a model's query gives several rows for the keys shown.
Error repeated_keys(const BoundModel& model, const std::string& examples);

// An ODS table or a mart: the query's rows now.
Outcome load_query(Workbench& bench, const BoundModel& model, const Inputs& inputs, Draft& draft);

}  // namespace granary::compile
