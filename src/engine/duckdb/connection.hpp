#pragma once

#include <duckdb.h>

#include <atomic>

#include "base/interrupt.hpp"
#include "engine/duckdb/duckdb.hpp"

// Owners for the handles of DuckDB's C API. Only this folder includes it.
namespace granary::engine {

template <class Handle, void (*destroy)(Handle*)>
class Owned {
 public:
  Owned() = default;
  explicit Owned(Handle handle) : handle_(handle) {}
  ~Owned() { destroy(&handle_); }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  Handle get() const { return handle_; }
  Handle* address() { return &handle_; }

 private:
  Handle handle_{};
};

// What the sessions of one warehouse share.
struct Database {
  Owned<duckdb_database, duckdb_close> handle;
  std::atomic<int64_t> names_given = 0;
  size_t threads = 1;
};

// Throws Interrupted or SqlError for a message of DuckDB's.
[[noreturn]] void throw_engine_error(const char* message);

class Connection {
 public:
  explicit Connection(std::shared_ptr<Database> database);

  const std::shared_ptr<Database>& database() const { return database_; }
  duckdb_connection handle() const { return handle_.get(); }

  // Returns the number of rows written.
  int64_t execute(const std::string& statement);

  // Every column of the result must be VARCHAR.
  void read(const std::string& select, const std::function<void(const Row&)>& on_row);
  Rows read(const std::string& select);

  // Also after an interrupt. Failure is ignored: the transaction is then over already.
  void roll_back() noexcept;

 private:
  std::shared_ptr<Database> database_;
  Owned<duckdb_connection, duckdb_disconnect> handle_;
  std::optional<InterruptHook> hook_;
};

std::unique_ptr<Appender> make_appender(Connection& connection, const sql::TableName& table);

}  // namespace granary::engine
