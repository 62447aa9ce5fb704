#pragma once

#include <duckdb.h>

#include <utility>
#include <vector>

// Owners of the objects of DuckDB's C API.
namespace granary::engine {

template <class Handle, void (*destroy)(Handle*)>
class Owned {
 public:
  Owned() = default;
  explicit Owned(Handle handle) : handle_(handle) {}
  ~Owned() { destroy(&handle_); }
  Owned(Owned&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;

  Handle get() const { return handle_; }
  Handle* address() { return &handle_; }

 private:
  Handle handle_{};
};

using Chunk = Owned<duckdb_data_chunk, duckdb_destroy_data_chunk>;
using ConnectionHandle = Owned<duckdb_connection, duckdb_disconnect>;
using LogicalType = Owned<duckdb_logical_type, duckdb_destroy_logical_type>;
using Result = Owned<duckdb_result, duckdb_destroy_result>;

inline Chunk make_chunk(const std::vector<LogicalType>& types) {
  std::vector<duckdb_logical_type> handles;
  for (const LogicalType& type : types) handles.push_back(type.get());
  return Chunk(duckdb_create_data_chunk(handles.data(), handles.size()));
}

}  // namespace granary::engine
