#pragma once

#include <functional>

#include "sql/rel.hpp"

namespace granary::plan {

// Marks a row of a set of changes: -1 for one that was there before, +1 for one that is there now.
inline const std::string sign_column = "_sign";

sql::Rel with_sign(const sql::Rel& rows, int sign);
sql::Expr is_added();
sql::Expr is_removed();

// Each different value of `fields` once, with the sum of its signs, unless they cancel.
sql::Rel netted(const sql::Rel& signed_rows, const sql::Fields& fields);

// A row of a history holds over [_from, _until), which is never empty. Neither is NULL.
inline const std::string from_column = "_from";
inline const std::string until_column = "_until";

// The TIMESTAMPs that bound every history. A row of the opening balance holds from the first, and a present row
// until the second.
sql::Expr beginning_of_time();
sql::Expr end_of_time();

// One table as a model reads it: its rows, or its history, in which case all but `changed_keys` also have
// from_column and until_column.
struct Feed {
  sql::Rel now;
  // The rest is null when nothing changed since the reader's last load.
  sql::Rel before;   // as of that load
  sql::Rel changes;  // `now` less `before`, with sign_column; it may hold pairs that cancel
  // Optional, and much cheaper than `changes`: for some of the columns, all the values that `changes` has there.
  sql::Rel changed_keys;
  std::optional<int64_t> change_count;  // about how many rows `changes` has, where that is known without a query

  // With `change` applied to each of the first three that it has.
  Feed mapped(const std::function<sql::Rel(const sql::Rel&)>& change) const;
};

// Rows as a history in which they always held.
sql::Rel for_all_time(const sql::Rel& rows);

}  // namespace granary::plan
