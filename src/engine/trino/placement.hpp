#pragma once

#include "engine/trino/transfer.hpp"

namespace granary::engine::trino {

// Where the tables under a relation are.
struct Reach {
  bool here = false;
  bool there = false;
  bool reads_tables = false;
  bool generates = false;  // it has a series, or more values than are worth printing
  int64_t most_rows = 0;   // of any table of the warehouse
  bool has_large_scratch = false;
};

// Decides which engine works out which part of a relation. What reads only what connectors have staged stays in DuckDB,
// and is landed. The rest runs on the cluster, but for the operators above something that Trino can't do.
class Placement {
 public:
  explicit Placement(Link& link) : link_(link) {}

  Side side_of(const sql::TableName& table) const;
  Reach reach_of(const sql::Rel& rel) const;

  // Whole SELECTs for the cluster: of the rows, or of them as these columns.
  sql::trino::Select select(const sql::Rel& rel, const sql::Columns& columns = {});

  // For a MERGE into a table with these columns.
  sql::trino::Match match(const sql::Columns& columns, const sql::Rel& matches, const sql::Expr& condition,
                          const sql::Fields& assignments = {});

  // The same rows for DuckDB. It throws if it would have to work on more than `most` from one part.
  sql::Rel here(const sql::Rel& rel, std::optional<int64_t> most = {});

  // A table of DuckDB's has changed, so what was landed from it is out of date.
  void forget_landings() { landed_.clear(); }

 private:
  class Statement;

  sql::Rel there(const sql::Rel& rel);
  sql::Rel landed(const sql::Rel& rel);
  sql::Rel fetched(const sql::Rel& rel, std::optional<int64_t> most);
  sql::trino::Select printed(const sql::Rel& rel, const sql::Columns& columns, bool keeps_order);

  Link& link_;
  std::map<std::string, sql::Rel> landed_;  // by the SQL that made each
};

// The error for a step or a query that needs it.
SqlError refusal_of(const sql::trino::Untranslatable& construct);

}  // namespace granary::engine::trino
