#pragma once

#include "history/intake/staging.hpp"
#include "history/store.hpp"

namespace granary::history {

// The setting that names a column, if one does, but for the key and the watermark.
std::optional<std::string> setting_naming(engine::Syntax& syntax, const Settings& settings, const std::string& column);

// Spells `name`, which that setting gives, as the column is spelled. Throws if a part lacks it.
void require_column(TableUpdate& update, const Staged& staged, std::string& name, const std::string& setting);

// The same for the key, and for what the table is read by.
void require_key(TableUpdate& update, const Staged& staged);

// At a table's first collect: of types that no value has decided.
void warn_of_first_sight(TableUpdate& update, int64_t rows);

// Throws for a vanished column that something names, and warns of the others. A part of only deletes needs none.
void check_vanished(TableUpdate& update, const Staged& staged, const CollectOptions& options);

}  // namespace granary::history
