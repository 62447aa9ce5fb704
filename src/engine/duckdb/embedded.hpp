#pragma once

#include <duckdb.h>

#include <shared_mutex>

#include "engine/duckdb/connection.hpp"

// DuckDB in this process, through its C API. Only this folder includes it.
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

struct EmbeddedDatabase {
  Owned<duckdb_database, duckdb_close> handle;
  // Which optimizers run is one setting for all connections. It is changed only while no statement is being planned.
  std::shared_mutex planning;
  std::optional<Author> tuned_for;
};

// Throws Interrupted or SqlError for a message of DuckDB's.
[[noreturn]] void throw_engine_error(const char* message);

// `owner` keeps the database alive.
std::unique_ptr<Connection> make_connection(EmbeddedDatabase& database, std::shared_ptr<void> owner);

// For tidying up: it runs after an interrupt too, and failure is ignored.
void detach_all(EmbeddedDatabase& database, const std::string& prefix) noexcept;

std::unique_ptr<Appender> make_appender(EmbeddedDatabase& database, duckdb_connection connection,
                                        const sql::TableName& table);

}  // namespace granary::engine
