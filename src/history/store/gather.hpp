#pragma once

#include "history/table_update.hpp"

// DuckDB skips a row group only if no row in it can match. A table whose rows often change has current and ended
// versions side by side, so each lookup of current ones would read its whole history. Now and then the ended ones are
// therefore moved to row groups of their own. That changes no version.
namespace granary::history {

bool is_gathering_due(const engine::Engine& engine, const TableState& state);

void gather_ended_versions(TableUpdate& update);

}  // namespace granary::history
