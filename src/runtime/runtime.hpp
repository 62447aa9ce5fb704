#pragma once

#include "catalog/catalog.hpp"
#include "history/store.hpp"
#include "plan/graph/graph.hpp"
#include "runtime/context.hpp"
#include "runtime/home.hpp"

namespace granary::runtime {

// While a server has the warehouse, loads go on between the statements of a Look or a Read, but wait for the other two.
// A Look doesn't even record the home of a warehouse that has none.
enum class Access : uint8_t { Look, Read, ReadStill, Write };

// With the project's settings, and no file.
engine::DuckDbOptions engine_options(const project::Project& project);

// A session with the project's warehouse, which may be an empty database.
std::unique_ptr<engine::Database> open_database(const Context& context, Access access);

// The file by which other commands find the project's server.
std::filesystem::path meeting_place(const project::Project& project);

// Where its warehouse is, for people.
std::string place_of(const project::Project& project);

// An open warehouse, with the project that it is kept by. Where there is no file yet, writing creates one and reading
// sees an empty warehouse. Writing migrates one of an older format, and reading leaves it in that format.
class Runtime {
 public:
  Runtime(const Context& context, Access access);
  // Another than the project's own, which is created if it is empty, and otherwise only read.
  Runtime(const Context& context, std::unique_ptr<engine::Database> database);

  const Context& context() const { return context_; }
  engine::Database& database() { return *database_; }
  const std::vector<sql::TableName>& tables() const { return tables_; }  // when it was opened

  // These are made when first asked for: a query needs none of them, and no valid model.
  const plan::Graph& graph();
  history::Store& store();
  catalog::Catalog& catalog();
  const format::Records& records();
  const Place& home();

  int64_t stored_version() const { return version_; }

  // The id of its place if that is not its home, and otherwise empty.
  const std::string& detached_at();

  // Writes.
  void set_home(const Place& home);

  // Throws if the project is invalid in a way that shows without reading a source or binding a model.
  void validate();

  // Takes a model's table for missing if its columns are not those that were published. Returns their keys.
  Names disown_altered_tables();

  plan::Clock clock_at(Instant utc);

  // The last batch that was given out, even if its run was cut off.
  Batch last_batch();

  catalog::Mark mark_of_source(const sql::TableName& table);

  // Throws if there is no file, for what has nothing to say of an empty warehouse.
  void require_file() const;

 private:
  void create_or_check();
  bool has_recorded_home() const;
  void record_first_home(Access access);
  // Has a model rebuilt if an earlier release may have derived it wrongly.
  void note_corrections(catalog::ModelState& model);

  Context context_;
  std::unique_ptr<engine::Database> database_;
  std::vector<sql::TableName> tables_;
  bool is_new_ = false;
  int64_t version_ = format::version;
  std::optional<format::Records> records_;
  std::optional<Place> home_;
  std::optional<std::string> detached_at_;
  std::optional<plan::Graph> graph_;
  std::optional<history::Store> store_;
  std::optional<catalog::Catalog> state_;
};

}  // namespace granary::runtime
