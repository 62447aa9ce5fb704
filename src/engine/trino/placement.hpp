#pragma once

#include "engine/trino/transfer.hpp"

namespace granary::engine::trino {

// What a relation reads, at any depth.
struct Inputs {
  bool has_staged = false;      // Side::Local
  bool has_on_cluster = false;  // Side::Cluster
  bool has_tables = false;
  bool has_generated = false;  // a series, or more values than are worth printing
  bool has_large_scratch = false;
  int64_t most_rows = 0;  // of any table of the warehouse
};

// Decides which engine works out which part of a relation. DuckDB takes what reads staged rows and nothing on the
// cluster, and what reads only fetched rows if the engines can't differ on it. The rest runs on the cluster, but for
// the operators above something that Trino can't do.
class Placement {
 public:
  explicit Placement(Engines& engines) : engines_(engines) {}

  Side side_of(const sql::TableName& table) const;
  Inputs inputs_of(const sql::Rel& rel) const;
  bool belongs_in_duckdb(const sql::Rel& rel) const;

  // Whole SELECTs for the cluster: of the rows, or of them as these columns.
  sql::trino::Select select(const sql::Rel& rel, const sql::Columns& columns = {});

  // For a MERGE into a table with these columns.
  sql::trino::Match match(const sql::Columns& columns, const sql::Rel& matches, const sql::Expr& condition,
                          const sql::Fields& assignments = {});

  // The number of its rows, if DuckDB can tell.
  std::optional<int64_t> count_in_duckdb(const sql::Rel& rel);

  // The same rows for DuckDB. It throws if it would have to work on more than `most` from one part.
  sql::Rel for_duckdb(const sql::Rel& rel, std::optional<int64_t> most = {});

  // With the same columns and no rows from the warehouse, as this session sees its tables.
  sql::Rel shape_of(const sql::Rel& rel) const;

  // Between statements. Their texts read the copies of DuckDB's results, which are kept for later ones until this is
  // called: at a change to a table of DuckDB's, after a commit, or when there are many.
  void forget_copies();
  void limit_copies();

 private:
  class Statement;

  sql::Rel for_cluster(const sql::Rel& rel);
  sql::Rel copy_of(const sql::Rel& rel);
  sql::Rel fetched(const sql::Rel& rel, std::optional<int64_t> most);
  sql::trino::Select printed(const sql::Rel& rel, const sql::Columns& columns, bool keeps_order);
  bool is_alike_on_both(const sql::Rel& rel) const;

  Engines& engines_;
  std::map<std::string, sql::Rel> copies_;  // by the SQL that made each
  std::set<std::shared_ptr<void>> landings_;
};

// The error for a step or a query that needs it.
SqlError refusal_of(const sql::trino::Untranslatable& construct);

}  // namespace granary::engine::trino
