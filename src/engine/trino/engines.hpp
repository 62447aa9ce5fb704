#pragma once

#include "engine/oracle.hpp"
#include "engine/trino/open_warehouse.hpp"

namespace granary::engine::trino {

// One session's two engines.
struct Engines {
  Engines(std::shared_ptr<OpenWarehouse> shared, std::unique_ptr<Database> duckdb)
      : warehouse(std::move(shared)),
        local(std::move(duckdb)),
        client(warehouse->options, warehouse->source()),
        oracle(oracle_of(*local)) {}

  // Runs a statement on the cluster, with the session properties that all of them need.
  int64_t run(const std::string& statement, const Names& properties = {},
              const std::function<void(const Row&)>& on_row = {});

  // Gives DuckDB an empty table of this shape.
  void stand_in(const sql::TableName& table, const sql::Columns& columns);

  // Of a table of DuckDB's.
  sql::Columns columns_of(const sql::TableName& table) const;

  // What this session sees.
  std::shared_ptr<const Catalog> catalog() const;

  // Engine::dropper_of(), on both engines.
  std::shared_ptr<void> dropper_of(const sql::TableName& scratch);

  // Before a table is made, so that those which no tree reads any more don't pile up.
  void drop_unused();

  std::string own_table(const std::string& name) const { return trino::own_table(warehouse->options, name); }

  std::shared_ptr<OpenWarehouse> warehouse;
  std::unique_ptr<Database> local;
  Client client;
  sql::trino::Oracle oracle;
  std::shared_ptr<Catalog> in_commit;       // with the writes so far
  std::shared_ptr<const Catalog> snapshot;  // null to see each commit
};

// "(a, b)": the names under which these columns are stored, and then `more`.
std::string stored_names(const sql::Columns& columns, const Names& more = {});

}  // namespace granary::engine::trino
