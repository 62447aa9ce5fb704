#pragma once

#include "load/operators/draft.hpp"
#include "plan/derive/pipe.hpp"
#include "plan/model.hpp"

// What loading any model has in common: choosing between the pipe and the slow path, and checking what comes out.
namespace granary::load {

struct Inputs {
  plan::Feeds feeds;
  std::string full_because;  // why this load can't be incremental, if it can't
  plan::Clock clock;
  // For a snapshot: each source's history with no opening balance, and those of the sources that have one in `feeds`.
  std::map<sql::TableName, sql::Rel> recorded;
  plan::TableNames undated;
};

struct Outcome {
  bool reached = false;      // some change bore on the model
  std::string full_because;  // empty if it was incremental
  int64_t rows_computed = 0;
};

// Computes the rows with the keys that `only` picks, or all rows if that is null, and puts them in the draft.
// Returns their number.
using Recompute = std::function<int64_t(plan::Evaluator& evaluator, const plan::Restriction* only, Draft& draft)>;

// Gives `compute` the keys that the changes reach, if there are any; it may decline them as too many. Returns why all
// keys must be computed instead, or nothing.
std::string through_pipe(plan::Evaluator& evaluator, const plan::BoundModel& model,
                         const std::function<bool(const plan::AffectedKeys&)>& compute);

// The draft is untouched if this throws.
Outcome refresh(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Inputs& inputs, Draft& draft,
                const Recompute& recompute);

// The model's query, for the keys that a Recompute is asked for.
sql::Rel wanted_rows(plan::Evaluator& evaluator, const plan::BoundModel& model, const plan::Restriction* only);

// The draft's rows with those keys. Null for all.
sql::Rel replaced_rows(const Draft& draft, const plan::Restriction* only);

// The part of a Recompute that follows the query, for a table with no surrogate key: `rows` take the place of
// `replaced`, or of all if that is null. `complete` may write to the stored rows before they are checked.
int64_t merge_rows(engine::ScratchSpace& scratch, const plan::BoundModel& model, const sql::Rel& rows,
                   const sql::Rel& replaced, Draft& draft, const std::function<void(const sql::Rel&)>& complete = {});

// Throws if a check is false for one of `rows`. In a dimension, `is_past` picks those that no source can mend.
void enforce_checks(engine::ScratchSpace& scratch, const plan::BoundModel& model, const sql::Rel& rows,
                    const sql::Expr& is_past = {});

// Says that a model's query gives several rows for the keys shown.
Error repeated_keys(const plan::BoundModel& model, const std::string& examples);

// An ODS table, a mart or a time dimension: the query's rows now.
Outcome load_query(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Inputs& inputs, Draft& draft);

}  // namespace granary::load
