#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "base/text.hpp"
#include "engine/duckdb/handles.hpp"

// Small results that stay in this process as DuckDB's own vectors, so that no table is made or dropped for them.
namespace granary::engine {

class HeldRows {
 public:
  HeldRows(Names names, std::vector<LogicalType> types) : names_(std::move(names)), types_(std::move(types)) {}

  // Copies its first columns, as many as there are names.
  void append(duckdb_data_chunk from);

  const Names& names() const { return names_; }
  const std::vector<LogicalType>& types() const { return types_; }
  const std::vector<Chunk>& chunks() const { return chunks_; }
  int64_t count() const { return count_; }
  size_t bytes() const { return bytes_; }  // roughly

 private:
  Names names_;
  std::vector<LogicalType> types_;
  std::vector<Chunk> chunks_;  // all full but the last
  int64_t count_ = 0;
  size_t bytes_ = 0;
};

// Where DuckDB looks for a table that no catalog has.
class HeldTables : public std::enable_shared_from_this<HeldTables> {
 public:
  static std::shared_ptr<HeldTables> install(duckdb_database database);

  // They are found under the name until the last copy of the result goes.
  std::shared_ptr<void> add(const std::string& name, std::shared_ptr<const HeldRows> rows);

  // Null if there are none.
  std::shared_ptr<const HeldRows> find(const std::string& name);

 private:
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const HeldRows>> tables_;
};

}  // namespace granary::engine
