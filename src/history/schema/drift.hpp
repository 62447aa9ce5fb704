#pragma once

#include "history/intake/staging.hpp"
#include "history/store.hpp"

namespace granary::history {

// The setting that names a column, if one does, but for the key and the watermark.
std::optional<std::string> setting_naming(engine::Syntax& syntax, const Settings& settings, const std::string& column);

// Spells the key as the columns are spelled. Throws if a part lacks one of them, or the column of the watermark.
void require_key(Job& job, const Staged& staged);

// At a table's first collect: of types that no value has decided.
void warn_of_first_sight(Job& job, int64_t rows);

// Throws for a vanished column that something names, and warns of the others. A part of only deletes needs none.
void check_vanished(Job& job, const Staged& staged, const CollectOptions& options);

}  // namespace granary::history
