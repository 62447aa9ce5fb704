#pragma once

#include "plan/load_plan.hpp"
#include "sql/statement.hpp"

// How new rows take the place of old ones, and what they are checked for on the way.
namespace granary::plan {

// `old_rows` are all the table's rows with certain keys, and may be null. `new_rows` have those keys, or new ones.
Comparison compare(Stages& stages, const CurrentTable& table, const sql::Rel& old_rows, const sql::Rel& new_rows);

// Ends the plan with that comparison or, if `old_rows` is null, with `new_rows` as all the table's rows.
void merge_rows(LoadPlan& plan, const LoadRequest& request, const sql::Rel& old_rows, const sql::Rel& new_rows);

// The same given the table's exact changes, in which pairs may cancel.
void merge_changes(LoadPlan& plan, const LoadRequest& request, const sql::Rel& signed_rows);

// That the model's query gives several rows for the keys in `examples`.
Finding repeated_keys(const BoundModel& model, const Guard& when, const sql::Rel& examples);

// What applies signed changes to a stored table.
sql::Statement removal(const sql::TableName& table, const Names& identity, const sql::Rel& changes, bool has_null_key);
sql::Statement insertion(const sql::TableName& table, const sql::Rel& changes);

}  // namespace granary::plan
