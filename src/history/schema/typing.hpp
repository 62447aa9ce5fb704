#pragma once

#include "history/intake/staging.hpp"

// Gives a column its first type, and later one that holds its new values too.
namespace granary::history {

void take_in(TableUpdate& update, const Staged& staged, const StagedColumn& incoming, StoredColumn& column);

// Before the history's text is converted to the column's new type.
void take_in_history(TableUpdate& update, const sql::Rel& versions, const sql::Expr& text, StoredColumn& column);

bool has_values(TableUpdate& update, const sql::Rel& rows, const std::string& column);

}  // namespace granary::history
