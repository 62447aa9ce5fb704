#pragma once

#include "history/job.hpp"
#include "history/store.hpp"

// Collecting a table for one live query.
namespace granary::history {

// Lets the source leave out what neither the query nor the table's own settings need.
void narrow(sources::Request& request, Job& job, const Need& need);

// Of the rows of an Arrival.
sql::Rel within_window(const Job& job, const sql::Rel& rows, const Need& need);

}  // namespace granary::history
