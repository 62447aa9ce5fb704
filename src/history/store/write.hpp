#pragma once

#include "history/extract/new_versions.hpp"

// The only place where versions are written. These hold after every commit:
//  1. A table's versions, its reads, its quarantine and its state changed together or not at all.
//  2. Its markers are what marked() gives for its versions under the settings in `judged_by`, but for the batch in
//     which each ended.
//  3. Within one generation, versions were only added, and only the markers of their keys moved. Columns may have been
//     added or widened.
namespace granary::history {

// Throws, with its position, for a check that the columns and their types rule out.
void require_sound_checks(Job& job);

// Seals the job with the news, and fills in its result. `confirm` is called once the news have been read for the last
// time, and may throw to stop the commit.
void write(Job& job, const NewVersions& news, const std::function<void()>& confirm = {});

// Of rows that have version_id.
sql::Statement delete_versions(const Job& job, const sql::Rel& versions);

// Ends the job's statements with those for its new reads and its state.
void seal(Job& job);

// After the commit, which stands even if this fails.
void recount_quarantine(Job& job);

}  // namespace granary::history
