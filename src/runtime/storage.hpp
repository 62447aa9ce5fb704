#pragma once

#include "engine/duckdb/instance.hpp"
#include "runtime/context.hpp"
#include "runtime/home.hpp"

namespace granary::runtime {

// While a server has the warehouse, loads go on between the statements of a Look or a Read, but wait for the other two.
// A Look doesn't even record the home of a warehouse that has none.
enum class Access : uint8_t { Look, Read, ReadStill, Write };

// Where a project's warehouse is kept. It refers to the project, which must outlive it.
class Storage {
 public:
  virtual ~Storage() = default;

  // A session with the warehouse, which may be an empty database.
  virtual std::unique_ptr<engine::Database> open(const Context& context, Access access) const = 0;

  // The one DuckDB file that holds it, if one does. No other machine writes to that while this one has it open.
  virtual std::optional<std::filesystem::path> file() const = 0;

  // Where it is now, which is its home unless it is a copy.
  virtual Place place() const = 0;
  virtual bool is_at(const Place& home) const = 0;

  // The same for two projects only if they have one warehouse.
  virtual std::string address() const = 0;

  // The file by which other commands find the project's server.
  virtual std::filesystem::path meeting_place() const = 0;

  // True only if that shows without opening it.
  bool is_missing() const { return file() && !exists(*file()); }
};

std::unique_ptr<Storage> storage_of(const project::Project& project);

// With the project's settings, and no file.
engine::DuckDbOptions engine_options(const project::Project& project);

}  // namespace granary::runtime
