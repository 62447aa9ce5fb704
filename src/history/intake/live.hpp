#pragma once

#include "history/store.hpp"
#include "history/table_update.hpp"

// Collecting a table for one live query.
namespace granary::history {

// Lets the source leave out what neither the query nor the table's own settings need.
void narrow(sources::Request& request, TableUpdate& update, const Need& need);

// Of the rows of an Arrival.
sql::Rel within_window(const TableUpdate& update, const sql::Rel& rows, const Need& need);

}  // namespace granary::history
