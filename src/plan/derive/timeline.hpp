#pragma once

#include "plan/periods.hpp"
#include "plan/stages.hpp"

namespace granary::plan {

// The history of a table that a query scans, or null for one that is the same at all times.
using HistoryOf = std::function<sql::Rel(const sql::TableName&)>;

// Turns a query over tables into one over their histories. The result has the query's columns, from_column and
// until_column; at each instant, the rows that hold are those that the query gives over the tables as they were then.
// A row may be cut into neighbouring pieces. The query holds no opaque node. Given `periods`, the histories are of
// those, and the query may have their parameters.
sql::Rel timeline(Stages& stages, const sql::Rel& query, const HistoryOf& history_of,
                  const std::optional<Periods>& periods);

// The same for any query, by running it once for each instant at which an input changed. The stage keeps
// `history_of`.
sql::Rel timeline_by_instants(Stages& stages, const sql::Rel& query, const HistoryOf& history_of,
                              const std::optional<Periods>& periods);

// The query over the tables as they were at one instant.
sql::Rel as_of(const sql::Rel& query, const HistoryOf& history_of, const std::optional<Periods>& periods,
               const sql::Expr& instant);

}  // namespace granary::plan
