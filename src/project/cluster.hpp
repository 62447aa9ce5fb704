#pragma once

#include "project/source.hpp"

namespace granary::project {

// A warehouse on Trino.
struct Cluster {
  Source server;  // its `url`, and the `timeout`, `retries` and `s3` that also serve for the landing bucket
  std::string user;
  std::string password;
  std::string token;
  std::string catalog;          // Iceberg's
  std::string staging_catalog;  // Hive's
  std::string landing;          // an absolute folder or an s3:// URL, with no slash at its end
  std::string prefix;           // of every schema; empty, or ends in an underscore
  Duration time_limit{.exact = std::chrono::hours(2)};
  Duration keep_snapshots{.exact = std::chrono::hours(1)};
};

}  // namespace granary::project
