#pragma once

#include <filesystem>
#include <functional>

#include "engine/engine.hpp"
#include "engine/syntax.hpp"

namespace granary::engine {

struct DuckDbOptions {
  std::filesystem::path file;  // empty for a warehouse in memory
  bool read_only = false;
  std::string memory_limit;  // such as "4GB"; empty for DuckDB's default
  int threads = 0;           // 0 for one a core
  bool is_served = false;    // operations overlap
};

// Bulk-loads rows into a table, by way of column chunks. Each value must be of its column's type.
class Appender {
 public:
  virtual ~Appender() = default;
  virtual void add_text(std::string_view value) = 0;  // valid UTF-8, or a BLOB's bytes
  virtual void add_bytes(const void* value, size_t size) = 0;
  // As the engine holds it: a DATE is days since 1970, and a TIMESTAMP microseconds.
  template <class Value>
  void add(Value value) {
    add_bytes(&value, sizeof value);
  }
  virtual void add_null() = 0;
  virtual void end_row() = 0;
  // Rows that were added but not flushed are lost.
  virtual void flush() = 0;
};

// A session with the embedded DuckDB. Its time zone is UTC, and it neither installs nor loads extensions.
class DuckDb : public Engine, public Syntax {
 public:
  // Throws an Error of kind InUse, naming the process, if another holds the file.
  static std::unique_ptr<DuckDb> open(const DuckDbOptions& options);

  // Another session, for another thread.
  virtual std::unique_ptr<DuckDb> connect() = 0;

  // From any thread: fails the statement that is running, and all later ones. One that is just starting can miss a
  // call.
  virtual void cancel() = 0;

  // SQL as text, for what only DuckDB does: reading files, and staging what was read.
  virtual int64_t execute_text(const std::string& statement) = 0;
  virtual Rows query_text(const std::string& select) = 0;

  // Runs one SELECT that a user wrote, and hands over its columns and then each row.
  virtual void stream(const std::string& select, const std::function<void(const sql::Columns&)>& on_columns,
                      const std::function<void(const Row&)>& on_row, std::optional<int64_t> most_rows) = 0;

  virtual std::unique_ptr<Appender> appender(const sql::TableName& table) = 0;

  // An unused name to attach a file under. It is detached when this session and those made from it have ended.
  virtual std::string catalog_name(std::string_view purpose) = 0;

  // A session with another warehouse, in which this one's tables can be read under own_catalog().
  virtual std::unique_ptr<DuckDb> open_beside(const std::filesystem::path& file) = 0;
  virtual std::string own_catalog() const = 0;
};

}  // namespace granary::engine
