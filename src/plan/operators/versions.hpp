#pragma once

#include "plan/model.hpp"

// From members' timelines to the rows of a dimension, all but their surrogate keys.
namespace granary::plan {

struct LoadPlan;

inline const std::string valid_from = "valid_from";
inline const std::string valid_to = "valid_to";
inline const std::string is_current = "is_current";
inline const std::string is_deleted = "is_deleted";
inline const std::string is_inferred = "is_inferred";

// What a column of type 3 has beside it.
inline std::string previous(const std::string& column) {
  return "previous_" + column;
}

// The valid_from of every member's first version. Its last is valid to end_of_time().
sql::Expr first_valid_from();

// What a dimension has after its query's columns.
sql::Columns added_columns(const sql::Columns& query_columns, const std::map<std::string, int>& history);

// `timeline` is the stage with the history of the model's query, for whole members. The plan fails if a key has two
// rows now. `mostly_unchanged` says that few of the members are likely to have had more than one state.
sql::Rel versions_of(LoadPlan& plan, const BoundModel& model, const sql::Rel& timeline, bool mostly_unchanged);

// An inferred member for each row of `keys`, which has the natural key; or, given null, the unknown member.
sql::Rel placeholders(const Layout& layout, const sql::Rel& keys);

// What stands for a value that isn't known.
sql::Expr unknown_value(const sql::Column& column);

}  // namespace granary::plan
