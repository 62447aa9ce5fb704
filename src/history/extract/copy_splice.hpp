#pragma once

#include <set>

#include "history/extract/new_versions.hpp"

// Dated copies, stored as their differences. The versions that stand are the same in whatever order the copies came:
// a late or replaced copy is spliced in by working out afresh the differences from it to the next copy that hides
// nothing. What a copy hides is in meta.copy_keys: the keys whose rows it could not read or, if it could not read a
// key at all, the keys that it did have.
namespace granary::history {

// `rows` are all the sound rows of the copies with these dates, one for each key, and `flawed` the keys of their other
// rows. Both have the date as seen_column.
NewVersions versions_of_copies(TableUpdate& update, const std::set<Instant>& dates, const sql::Rel& rows,
                               const sql::Rel& flawed);

// The sound rows of copies that were collected, with the date as seen_column.
sql::Rel stored_copies(const TableUpdate& update, const std::set<Instant>& dates);

sql::Statement forget_copy_keys(const sql::TableName& table);
sql::Statement copy_copy_keys(const sql::TableName& table, const std::string& catalog, int64_t last_read);

}  // namespace granary::history
