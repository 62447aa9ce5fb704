#pragma once

#include "compile/model.hpp"
#include "compile/rewrite/pipe.hpp"
#include "compile/tables/draft.hpp"

// What loading any model has in common: choosing between the pipe and the slow path, and checking what comes out.
namespace granary::compile {

struct Inputs {
  Feeds feeds;
  std::string full_because;  // why this load can't be incremental, if it can't
  Clock clock;
  // For a snapshot: each source's history with no opening balance, and those of the sources that have one in `feeds`.
  std::map<sql::TableName, sql::Rel> recorded;
  TableNames undated;
};

struct Outcome {
  bool reached = false;      // some change bore on the model
  std::string full_because;  // empty if it was incremental
  int64_t rows_computed = 0;
};

// Computes the rows with the keys that `only` picks, or all rows if that is null, and puts them in the draft.
// Returns their number.
using Recompute = std::function<int64_t(Evaluator& evaluator, const Restriction* only, Draft& draft)>;

// Gives `compute` the keys that the changes reach, if there are any; it may decline them as too many. Returns why all
// keys must be computed instead, or nothing.
std::string through_pipe(Evaluator& evaluator, const BoundModel& model,
                         const std::function<bool(const AffectedKeys&)>& compute);

// The draft is untouched if this throws.
Outcome refresh(Workbench& bench, const BoundModel& model, const Inputs& inputs, Draft& draft,
                const Recompute& recompute);

// The model's query, for the keys that a Recompute is asked for.
sql::Rel wanted_rows(Evaluator& evaluator, const BoundModel& model, const Restriction* only);

// The draft's rows with those keys. Null for all.
sql::Rel replaced_rows(const Draft& draft, const Restriction* only);

// The part of a Recompute that follows the query, for a table with no surrogate key: `rows` take the place of
// `replaced`, or of all if that is null. `complete` may write to the stored rows before they are checked.
int64_t merge_rows(Workbench& bench, const BoundModel& model, const sql::Rel& rows, const sql::Rel& replaced,
                   Draft& draft, const std::function<void(const sql::Rel&)>& complete = {});

// Throws if a check is false for one of `rows`. In a dimension, `is_past` picks those that no source can mend.
void enforce_checks(Workbench& bench, const BoundModel& model, const sql::Rel& rows, const sql::Expr& is_past = {});

// Says that a model's query gives several rows for the keys shown.
Error repeated_keys(const BoundModel& model, const std::string& examples);

// An ODS table, a mart or a time dimension: the query's rows now.
Outcome load_query(Workbench& bench, const BoundModel& model, const Inputs& inputs, Draft& draft);

}  // namespace granary::compile
