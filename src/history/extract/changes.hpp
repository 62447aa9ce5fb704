#pragma once

#include "history/extract/new_versions.hpp"

// Files of `changes` that are read again, because they grew or were overwritten.
namespace granary::history {

// `rows` less those that were collected from the same files before. A file's last word on a key always stands.
sql::Rel not_yet_collected(Job& job, const Staged& staged, const sql::Rel& rows);

// If one file has given a key two different versions with one time.
void warn_of_ties(Job& job, const sql::Rel& versions);

}  // namespace granary::history
