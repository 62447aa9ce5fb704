#pragma once

#include "engine/oracle.hpp"
#include "engine/trino/site.hpp"

namespace granary::engine::trino {

// One session's two engines.
struct Link {
  Link(std::shared_ptr<Site> shared, std::unique_ptr<Database> duckdb)
      : site(std::move(shared)),
        local(std::move(duckdb)),
        client(site->options, site->source()),
        oracle(oracle_of(*local)) {}

  // Runs a statement on the cluster, with the session properties that all of them need.
  int64_t run(const std::string& statement, const Names& properties = {},
              const std::function<void(const Row&)>& on_row = {});

  // Gives DuckDB an empty table of this shape.
  void stand_in(const sql::TableName& table, const sql::Columns& columns);

  // What this session sees.
  std::shared_ptr<const Catalog> catalog() const { return in_commit ? in_commit : site->catalog(); }

  std::string own_table(const std::string& name) const { return trino::own_table(site->options, name); }

  std::shared_ptr<Site> site;
  std::unique_ptr<Database> local;
  Client client;
  sql::trino::Oracle oracle;
  std::shared_ptr<Catalog> in_commit;  // with the writes so far
};

// "(a, b)": the names under which these columns are stored, and then `more`.
std::string stored_names(const sql::Columns& columns, const Names& more = {});

}  // namespace granary::engine::trino
