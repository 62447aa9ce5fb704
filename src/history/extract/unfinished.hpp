#pragma once

#include "history/intake/arrival.hpp"

namespace granary::history {

// Where a file turns out to have been read while it was being written, takes out of update.stored and the quarantine
// what that made of it: the row of its last line, and the deletes of keys that it had yet to reach.
void take_back_unfinished(TableUpdate& update, const Staged& staged, const Arrival& arrival);

}  // namespace granary::history
