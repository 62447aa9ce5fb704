#pragma once

#include <set>

#include "engine/trino/catalog.hpp"
#include "engine/trino/lock.hpp"

namespace granary::engine::trino {

enum class Side : uint8_t {
  Local,    // in the embedded DuckDB, as what a connector has read is
  Cluster,  // on the cluster; DuckDB has an empty table of the same shape, to bind against
  Both,     // DuckDB has the rows, and they are shipped when a statement on the cluster reads them
};

// A table that is no part of the warehouse: scratch, or a hidden build.
struct Temporary {
  Side side = Side::Local;
  sql::Columns columns;
  int64_t rows = 0;
  std::string select;             // of its rows on the cluster; for Both, empty until it is first needed
  std::string stored;             // its Iceberg table, if it has one
  std::shared_ptr<void> landing;  // keeps the file that `select` reads
};

// One Hive table over a folder, which takes a file for each result of middling size, so that none needs a table.
struct SharedLanding {
  std::string name;
  std::shared_ptr<void> keeper;
  int files = 0;
};

// What the sessions of one operation share. When it ends, it drops what they left and frees the lock.
class OpenWarehouse {
 public:
  // Takes the lock if the options say so, and mends what its last holder left.
  explicit OpenWarehouse(TrinoOptions trino);
  ~OpenWarehouse();
  OpenWarehouse(const OpenWarehouse&) = delete;
  OpenWarehouse& operator=(const OpenWarehouse&) = delete;

  // How the cluster lists its statements.
  std::string source() const;

  // For an Iceberg table, or for a landing and its Hive table. It goes in the end, unless it is forgotten.
  std::string new_name(std::string_view stem, bool is_landing = false);
  void forget(const std::string& name);
  void drop(Client& client, const std::string& name);

  // When its last copy goes, the name is left for drop_unused(). That may be on any thread, and in any statement.
  std::shared_ptr<void> keeper_of(const std::string& name);
  void drop_unused(Client& client);

  std::shared_ptr<const Catalog> catalog() const;
  void set_catalog(Catalog catalog);

  std::optional<Temporary> temporary(const sql::TableName& table) const;
  void set_temporary(const sql::TableName& table, std::optional<Temporary> value);
  void release(const sql::TableName& scratch);

  // After an outage nothing more is done, so that a run doesn't publish around the steps that met it.
  void give_up(const std::string& why);
  void throw_if_given_up() const;

  const TrinoOptions options;
  std::optional<Lock> lock;
  std::mutex committing;
  std::mutex defining;  // DuckDB's stand-ins
  std::atomic<bool> is_in_commit = false;
  std::atomic<bool> has_large_results = false;  // since the last commit, one was too large to fetch
  std::mutex shipping;
  SharedLanding shared_landing;  // under `shipping`

 private:
  struct Unused {
    std::mutex mutex;
    Names names;
  };

  std::shared_ptr<Unused> unused_ = std::make_shared<Unused>();
  std::string token_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Catalog> catalog_;
  std::map<sql::TableName, Temporary> temporaries_;
  std::map<std::string, bool> made_;  // and whether each is a landing
  int64_t names_given_ = 0;
  std::string given_up_because_;
};

// What a name from OpenWarehouse::new_name() tells.
struct Provenance {
  int64_t made_at = 0;
  bool is_by_writer = false;
};

std::optional<Provenance> provenance_of(std::string_view name);

// Starts the source of every statement of those who hold this warehouse's lock.
std::string writers_source(const TrinoOptions& options);

void drop_landing(Client& client, const TrinoOptions& options, const std::string& name);

}  // namespace granary::engine::trino
