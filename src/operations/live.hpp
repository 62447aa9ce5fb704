#pragma once

#include <map>

#include "operations/operations.hpp"

namespace granary::operations {

// How much of a table is read: the rows whose `changed_at` is after the clock less this, up to the clock.
using Windows = std::map<sql::TableName, Duration>;

// One SELECT over source tables, which are read at the sources. It neither opens nor changes the warehouse.
void query_live(const runtime::Context& context, const std::string& select, const RowSink& sink,
                const Windows& windows = {});

}  // namespace granary::operations
