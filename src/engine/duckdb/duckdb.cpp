#include "engine/duckdb/duckdb.hpp"

#include <thread>
#include <utility>

#include "engine/duckdb/connection.hpp"
#include "sql/print.hpp"
#include "sql/walk.hpp"

namespace granary::engine {
namespace {

using sql::quote_text;

// The file is attached under a name of ours. Under its own it could clash with a source's schema.
constexpr std::string_view warehouse_catalog = "_warehouse";
constexpr std::string_view scratch_catalog = "_scratch";

// In DuckDB 1.5.1 the first can swap the columns of a PARTITION BY under `QUALIFY row_number() = 1`, and the second can
// take two subqueries for one.
constexpr std::string_view faulty_optimizers = "top_n_window_elimination,common_subplan";

// Text that a user wrote lacks the printer's shield against Bloom filters, so from then on joins push no filters down.
void prepare_for_users_text(Connection& connection) {
  connection.execute(fmt("SET GLOBAL disabled_optimizers = '{},join_filter_pushdown'", faulty_optimizers));
}

bool has_users_text(const sql::Rel& rel) {
  return rel && sql::any_node(rel, [](const sql::RelNode& node) {
           return node.kind == sql::RelKind::Opaque && !node.inputs.empty();
         });
}

std::string as_text(const std::string& select) {
  return fmt("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ({}\n)", select);
}

void attach(Connection& connection, const std::filesystem::path& file, std::string_view catalog, bool read_only) {
  try {
    // The storage version is fixed, so that a newer engine doesn't change the format unasked.
    connection.execute(fmt("ATTACH {} AS {} (TYPE duckdb, {})", quote_text(file.string()), catalog,
                           read_only ? "READ_ONLY" : "STORAGE_VERSION 'v1.4.0'"));
  } catch (const SqlError& error) {
    const std::string_view message = error.what();
    if (!message.contains("Could not set lock")) throw failed(fmt("can't open {}: {}", file.string(), message));
    const size_t at = message.find("(PID ");
    const std::string holder = at == std::string_view::npos
                                   ? "another process"
                                   : fmt("process {}", message.substr(at + 5, message.find(')', at) - at - 5));
    throw Error(Failure::InUse, fmt("the warehouse {} is in use by {}", file.string(), holder),
                "wait for it to end, or stop it");
  }
}

std::shared_ptr<Database> start(const DuckDbOptions& options) {
  auto database = std::make_shared<Database>();
  database->threads = options.threads > 0 ? static_cast<size_t>(options.threads)
                                          : std::max<size_t>(1, std::thread::hardware_concurrency());
  Owned<duckdb_config, duckdb_destroy_config> config;
  duckdb_create_config(config.address());
  const auto set = [&](const char* name, const std::string& value) {
    if (duckdb_set_config(config.get(), name, value.c_str()) == DuckDBError) {
      throw invalid({}, fmt("DuckDB doesn't accept {} = {}", name, value));
    }
  };
  set("autoinstall_known_extensions", "false");
  set("autoload_known_extensions", "false");
  if (options.threads > 0) set("threads", std::to_string(options.threads));
  if (!options.memory_limit.empty()) set("memory_limit", options.memory_limit);
  if (!options.file.empty()) set("temp_directory", options.file.string() + ".tmp");
  char* error = nullptr;
  if (duckdb_open_ext(nullptr, database->handle.address(), config.get(), &error) == DuckDBError) {
    const std::string message = error;
    duckdb_free(error);
    throw failed("DuckDB didn't start: " + message);
  }
  return database;
}

sql::Columns describe_on(Connection& connection, const std::string& select) {
  constexpr std::string_view prefix = "DESCRIBE ";
  sql::Columns columns;
  try {
    for (const Row& row : connection.read(std::string(prefix) + select)) {
      columns.push_back({row[0].value_or(""), row[1].value_or("")});
    }
  } catch (const SqlError& error) {
    const auto shift = [&](size_t position) { return position - std::min(position, prefix.size()); };
    throw SqlError(error.what(), error.refused(), error.position().transform(shift));
  }
  return columns;
}

// A catalog of empty tables, so that a user's SQL can be described as written, with true positions in its errors.
class StandIns {
 public:
  explicit StandIns(const std::shared_ptr<Database>& database) : connection_(database) {
    connection_.execute(
        fmt("ATTACH ':memory:' AS _shapes_{0}; USE _shapes_{0}; SET errors_as_json = true", ++database->names_given));
  }

  Connection& with(const Shapes& tables) {
    for (const auto& [name, columns] : tables) {
      if (declared_[name] == columns) continue;
      Names definitions;
      for (const sql::Column& column : columns) definitions.push_back(sql::quote_name(column.name) + " " + column.type);
      connection_.execute(fmt("CREATE SCHEMA IF NOT EXISTS {}; CREATE OR REPLACE TABLE {} ({})",
                              sql::quote_name(name.schema), sql::to_duckdb(name), join(definitions)));
      declared_[name] = columns;
    }
    return connection_;
  }

 private:
  Connection connection_;
  Shapes declared_;
};

class Session final : public DuckDb {
 public:
  explicit Session(std::shared_ptr<Database> database) : connection_(std::move(database)) {
    connection_.execute(fmt("USE {}; SET errors_as_json = true", warehouse_catalog));
  }

  int64_t execute(const sql::Statement& statement) override {
    const auto* creation = std::get_if<sql::CreateTable>(&statement);
    const auto* insert = std::get_if<sql::Insert>(&statement);
    if (has_users_text(creation ? creation->rows : insert ? insert->rows : sql::Rel()))
      prepare_for_users_text(connection_);
    return connection_.execute(sql::to_duckdb(statement));
  }

  std::vector<int64_t> commit(const sql::Statements& statements) override {
    std::vector<int64_t> written;
    connection_.execute("BEGIN");
    try {
      for (const sql::Statement& statement : statements) written.push_back(execute(statement));
      connection_.execute("COMMIT");
    } catch (...) {
      connection_.roll_back();
      throw;
    }
    return written;
  }

  Rows query(const sql::Rel& rel) override {
    if (has_users_text(rel)) prepare_for_users_text(connection_);
    return query_text(sql::to_duckdb(rel));
  }

  sql::Columns describe(const sql::Rel& rel) override { return describe_text(sql::to_duckdb(rel)); }

  std::map<sql::TableName, CatalogEntry> catalog() override {
    std::map<sql::TableName, CatalogEntry> entries;
    const std::string select = fmt(
        "SELECT schema_name, table_name, column_name, data_type, table_oid IN (SELECT view_oid FROM duckdb_views()) "
        "FROM duckdb_columns() WHERE database_name = '{}' ORDER BY column_index",
        warehouse_catalog);
    for (const Row& row : query_text(select)) {
      CatalogEntry& entry = entries[{row[0].value_or(""), row[1].value_or("")}];
      entry.columns.push_back({row[2].value_or(""), row[3].value_or("")});
      entry.is_view = row[4] == "true";
    }
    return entries;
  }

  std::vector<sql::TableName> tables() override {
    std::vector<sql::TableName> names;
    for (const Row& row : connection_.read(fmt(
             "SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = '{}'", warehouse_catalog))) {
      names.push_back({row[0].value_or(""), row[1].value_or("")});
    }
    return names;
  }

  sql::TableName scratch_name(std::string_view purpose) override {
    return {"main", fmt("{}_{}", purpose, ++connection_.database()->names_given), std::string(scratch_catalog)};
  }

  size_t workers() const override { return connection_.database()->threads; }

  Names parse(const Names& texts) override {
    if (texts.empty()) return {};
    Names quoted;
    for (const std::string& text : texts) quoted.push_back(quote_text(text));
    Names trees;
    for (Row& row : connection_.read(fmt("SELECT json_serialize_sql(unnest([{}]))::VARCHAR", join(quoted)))) {
      trees.push_back(std::move(row[0]).value_or(""));
    }
    return trees;
  }

  std::string unparse(const std::string& tree) override {
    return connection_.read(fmt("SELECT json_deserialize_sql({})", quote_text(tree))).at(0).at(0).value_or("");
  }

  sql::Columns describe_text(const std::string& select) override { return describe_on(connection_, select); }

  sql::Columns describe_over(const Shapes& tables, const std::string& select) override {
    if (!stand_ins_) stand_ins_.emplace(connection_.database());
    return describe_on(stand_ins_->with(tables), select);
  }

  std::unique_ptr<DuckDb> connect() override { return std::make_unique<Session>(connection_.database()); }

  void cancel() override { duckdb_interrupt(connection_.handle()); }

  int64_t execute_text(const std::string& statement) override { return connection_.execute(statement); }

  Rows query_text(const std::string& select) override { return connection_.read(as_text(select)); }

  void stream(const std::string& select, const std::function<void(const sql::Columns&)>& on_columns,
              const std::function<void(const Row&)>& on_row) override {
    prepare_for_users_text(connection_);
    // query() takes one SELECT and nothing else, whatever comments or semicolons follow it.
    const std::string rows = fmt("FROM query({})", quote_text(select));
    sql::Columns columns = describe_text(rows);
    restore_repeated_names(select, columns);
    bool started = false;  // a query that fails prints no header
    connection_.read(as_text(rows), [&](const Row& row) {
      if (!std::exchange(started, true)) on_columns(columns);
      on_row(row);
    });
    if (!started) on_columns(columns);
  }

  std::unique_ptr<Appender> appender(const sql::TableName& table) override { return make_appender(connection_, table); }

  std::string attach_read_only(const std::filesystem::path& file) override {
    std::string catalog = fmt("_attached_{}", ++connection_.database()->names_given);
    attach(connection_, file, catalog, true);
    return catalog;
  }

 private:
  // As a subquery, a SELECT has its repeated column names numbered.
  void restore_repeated_names(const std::string& select, sql::Columns& columns) {
    Owned<duckdb_prepared_statement, duckdb_destroy_prepare> prepared;
    if (duckdb_prepare(connection_.handle(), select.c_str(), prepared.address()) == DuckDBError) return;
    if (duckdb_prepared_statement_column_count(prepared.get()) != columns.size()) return;
    for (size_t i = 0; i < columns.size(); ++i) {
      const char* name = duckdb_prepared_statement_column_name(prepared.get(), i);
      columns[i].name = name;
      duckdb_free(const_cast<char*>(name));  // NOLINT(cppcoreguidelines-pro-type-const-cast): the API's own signature
    }
  }

  Connection connection_;
  std::optional<StandIns> stand_ins_;
};

}  // namespace

std::unique_ptr<DuckDb> DuckDb::open(const DuckDbOptions& options) {
  const std::shared_ptr<Database> database = start(options);
  Connection setup(database);
  setup.execute(
      fmt("SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'; ATTACH ':memory:' AS {}", scratch_catalog));
  setup.execute(fmt("SET GLOBAL disabled_optimizers = '{}'", faulty_optimizers));
  if (options.file.empty()) {
    setup.execute(fmt("ATTACH ':memory:' AS {}", warehouse_catalog));
  } else {
    attach(setup, options.file, warehouse_catalog, options.read_only);
  }
  return std::make_unique<Session>(database);
}

}  // namespace granary::engine
