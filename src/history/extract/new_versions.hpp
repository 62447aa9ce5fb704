#pragma once

#include "history/intake/arrival.hpp"

// The rules of time: which versions an arrival adds, for each way of extracting.
namespace granary::history {

struct NewVersions {
  // The key, any of the other columns, place_column, effective_column and deleted_column. Null if there are none.
  sql::Rel versions;
  bool unique = false;  // no key has two
  // Versions that are no longer true, by key and effective_column. Null if there are none.
  sql::Rel withdrawn;
  // Where every version comes after the stored ones of its key: tips(), of those keys at least. Otherwise null.
  sql::Rel tips;
};

// The columns that NewVersions::versions may have.
Names version_names(const Job& job);

// Two sets of NewVersions::versions as one.
sql::Rel both(const Job& job, const sql::Rel& versions, const sql::Rel& more);

// One row for each key of each copy, and the differing rows that lost to them (null if there are none).
struct Copy {
  sql::Rel rows;
  sql::Rel losers;
};
Copy one_row_a_key(Job& job, const Arrival& arrival, bool several_copies);

// The stored versions that may be their key's latest: the latest that counts, and those set aside.
sql::Rel tips(const Job& job);

// Each key's latest version, good or not, from some keys' tips.
sql::Rel latest_among(const Job& job, const sql::Rel& tips);
sql::Rel latest_stored(const Job& job);

// The versions that these rows, one for each key, add after the `latest`. Null if there are none.
sql::Rel changed_rows(Job& job, const sql::Rel& rows, const sql::Rel& latest);

// Whether a row's content differs from that in the columns with this prefix.
sql::Expr differs_from(const std::string& prefix, const Names& columns);

// `rows` with the columns of content_columns() that only stored versions have.
sql::Rel comparable(const Job& job, const sql::Rel& rows);

// Throws if a copy would delete more than half of a big table.
void guard_deletes(const Job& job, const std::string& copy, int64_t deletes, int64_t rows);
void warn_of_blind_copy(const Job& job, const std::string& copy);

// For `full`, `watermark` and the copies of `log`. A `whole` copy deletes the keys that it lacks. It follows the stored
// versions, and any `earlier` ones of this job.
NewVersions versions_of_present(Job& job, const Arrival& arrival, const Copy& copy, bool whole,
                                const sql::Rel& earlier = {});

NewVersions versions_of_changes(const sql::Rel& rows);

}  // namespace granary::history
