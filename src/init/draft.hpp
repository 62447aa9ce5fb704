#pragma once

#include <filesystem>

#include "base/text.hpp"

// Drafts a project from the keys and types of a source.
namespace granary::init {

struct Proposal {
  std::string project;  // the text of granary.yml
  Names notes;          // for the user, such as a variable to set
};

// `address` is the URL of a PostgreSQL or MySQL database, or the path of a SQLite file, a data file or a folder of
// those. The project is for `folder`.
Proposal draft_project(const std::string& address, const std::filesystem::path& folder);

}  // namespace granary::init
