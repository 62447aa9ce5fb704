#pragma once

#include "history/schema/spelling.hpp"

// Tells users of values that are not read as they may expect, and what to do about it.
namespace granary::history {

// For a column that is kept as text though it seems meant as something else.
void warn_of_text(TableUpdate& update, const StagedColumn& incoming, const Reading& reading);

// For one that is about to become text.
void warn_of_new_text(TableUpdate& update, const StoredColumn& column, const std::string& cause);

// For values that a setting could keep out of the quarantine. The second also knows of those that are plainly no fit.
void warn_of_obstacle(TableUpdate& update, const StoredColumn& column, const Reading& reading);
void warn_of_misfits(TableUpdate& update, const Texts& texts, const StoredColumn& column, const Reading& reading);

}  // namespace granary::history
