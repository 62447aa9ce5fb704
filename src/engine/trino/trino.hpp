#pragma once

#include "clients/http/client.hpp"
#include "engine/database.hpp"

// A warehouse in Iceberg, on a Trino cluster. ARCHITECTURE.md says how it is laid out.
namespace granary::engine {

// Where rows are put for the cluster to read: a folder of Parquet files for each name.
class LandingZone {
 public:
  virtual ~LandingZone() = default;

  // `write` makes the file at the path that it is given. Returns the folder's URL.
  virtual std::string put(const std::string& name, const std::string& file,
                          const std::function<void(const std::filesystem::path&)>& write) = 0;

  virtual Names names() = 0;
  virtual void remove(const std::string& name) = 0;

  // Whether this path or s3:// URL is in the same kind of storage, which the cluster is known to reach.
  virtual bool is_near(const std::string& file, const std::string& s3_endpoint) const = 0;
};

struct TrinoOptions {
  Url url;  // with the user, and any password
  std::string token;
  Patience patience;
  std::chrono::seconds time_limit;      // of a statement
  std::chrono::seconds keep_snapshots;  // and rows and tables that were replaced
  std::string catalog;
  std::string staging_catalog;
  std::string prefix;
  std::shared_ptr<LandingZone> landing;
  DuckDbOptions local;
  std::shared_ptr<void> spill;  // owns its spill folder
  bool locks = false;           // it has to, to write
  bool creates = false;         // without this, a warehouse that isn't there is an empty one
  std::shared_ptr<void> turn;   // kept while any of its sessions is
};

// Throws an Error of kind InUse if it locks, and another has the lock.
std::unique_ptr<Database> open_trino(TrinoOptions options);

}  // namespace granary::engine
