#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <nlohmann/json.hpp>

#include "base/interrupt.hpp"
#include "engine/duckdb/embedded.hpp"
#include "engine/messages.hpp"
#include "engine/trace.hpp"

namespace granary::engine {
namespace {

using Result = Owned<duckdb_result, duckdb_destroy_result>;
using Chunk = Owned<duckdb_data_chunk, duckdb_destroy_data_chunk>;
using Prepared = Owned<duckdb_prepared_statement, duckdb_destroy_prepare>;
using Pending = Owned<duckdb_pending_result, duckdb_destroy_pending>;
using Handle = Owned<duckdb_connection, duckdb_disconnect>;

// In DuckDB 1.5.1 the first can swap the columns of a PARTITION BY under `QUALIFY row_number() = 1`, the second can
// take two subqueries for one, and the third counts deleted rows towards a LIMIT or an OFFSET.
constexpr std::string_view faulty_optimizers = "top_n_window_elimination,common_subplan,row_group_pruner";

void read_cell(duckdb_vector vector, duckdb_type type, idx_t index, Cell& cell) {
  cell.reset();
  if (!duckdb_validity_row_is_valid(duckdb_vector_get_validity(vector), index)) return;
  if (type == DUCKDB_TYPE_BIGINT) {
    cell = std::to_string(static_cast<int64_t*>(duckdb_vector_get_data(vector))[index]);
  } else if (type == DUCKDB_TYPE_VARCHAR) {
    duckdb_string_t* value = static_cast<duckdb_string_t*>(duckdb_vector_get_data(vector)) + index;
    cell.emplace(duckdb_string_t_data(value), duckdb_string_t_length(*value));
  }
}

void read_rows(Result& result, const RowHandler& on_row) {
  std::vector<duckdb_type> types(duckdb_column_count(result.address()));
  for (size_t column = 0; column < types.size(); ++column) types[column] = duckdb_column_type(result.address(), column);
  Row row(types.size());
  while (true) {
    const Chunk chunk(duckdb_fetch_chunk(result.get()));
    if (chunk.get() == nullptr) return;
    for (idx_t index = 0; index < duckdb_data_chunk_get_size(chunk.get()); ++index) {
      for (size_t column = 0; column < row.size(); ++column) {
        read_cell(duckdb_data_chunk_get_vector(chunk.get(), column), types[column], index, row[column]);
      }
      on_row(row);
    }
    if (duckdb_data_chunk_get_size(chunk.get()) > 1) throw_if_interrupted();  // not after a write, which is done
  }
}

class EmbeddedConnection final : public Connection {
 public:
  EmbeddedConnection(EmbeddedDatabase& database, std::shared_ptr<void> owner)
      : owner_(std::move(owner)), database_(database) {
    if (duckdb_connect(database.handle.get(), handle_.address()) == DuckDBError)
      throw failed("can't connect to DuckDB");
    hook_.emplace([this] { duckdb_interrupt(handle_.get()); });
  }

  void run(const std::string& statements, Author author, const RowHandler& on_row) override {
    const Trace trace(statements);
    Owned<duckdb_extracted_statements, duckdb_destroy_extracted> parsed;
    const idx_t count = duckdb_extract_statements(handle_.get(), statements.c_str(), parsed.address());
    if (const char* error = duckdb_extract_statements_error(parsed.get())) throw_engine_error(error);
    for (idx_t i = 0; i < count; ++i) {
      Prepared prepared;
      Pending pending;
      while_tuned_for(author, [&] {
        if (duckdb_prepare_extracted_statement(handle_.get(), parsed.get(), i, prepared.address()) == DuckDBError)
          throw_engine_error(duckdb_prepare_error(prepared.get()));
        if (duckdb_pending_prepared(prepared.get(), pending.address()) == DuckDBError)
          throw_engine_error(duckdb_pending_error(pending.get()));
      });
      Result result;
      if (duckdb_execute_pending(pending.get(), result.address()) == DuckDBError)
        throw_engine_error(duckdb_result_error(result.address()));
      if (i + 1 == count) read_rows(result, on_row);
    }
  }

  Names column_names(const std::string& select) override {
    Prepared prepared;
    const std::shared_lock planning(database_.planning);
    if (duckdb_prepare(handle_.get(), select.c_str(), prepared.address()) == DuckDBError) return {};
    Names names;
    for (idx_t i = 0; i < duckdb_prepared_statement_column_count(prepared.get()); ++i) {
      const char* name = duckdb_prepared_statement_column_name(prepared.get(), i);
      names.emplace_back(name);
      duckdb_free(const_cast<char*>(name));  // NOLINT(cppcoreguidelines-pro-type-const-cast): the API's own signature
    }
    return names;
  }

  void roll_back() noexcept override {
    const std::shared_lock planning(database_.planning);
    duckdb_query(handle_.get(), "ROLLBACK", nullptr);
  }

  void cancel() override {
    is_cancelled_ = true;
    duckdb_interrupt(handle_.get());
  }

  std::unique_ptr<Appender> appender(const sql::TableName& table) override {
    return make_appender(database_, handle_.get(), table);
  }

 private:
  void while_tuned_for(Author author, const std::function<void()>& plan) {
    throw_if_interrupted();
    if (is_cancelled_) throw SqlError("the statement was cancelled", false, std::nullopt);
    if (const std::shared_lock planning(database_.planning); database_.tuned_for == author) {
      plan();
      return;
    }
    const std::scoped_lock alone(database_.planning);
    const std::string setting = fmt("SET GLOBAL disabled_optimizers = '{}{}'", faulty_optimizers,
                                    author == Author::User ? ",join_filter_pushdown" : "");
    database_.tuned_for.reset();
    Result result;
    if (duckdb_query(handle_.get(), setting.c_str(), result.address()) == DuckDBError)
      throw_engine_error(duckdb_result_error(result.address()));
    database_.tuned_for = author;
    plan();
  }

  std::shared_ptr<void> owner_;
  EmbeddedDatabase& database_;
  Handle handle_;
  std::atomic<bool> is_cancelled_ = false;
  std::optional<InterruptHook> hook_;
};

}  // namespace

void throw_engine_error(const char* message) {
  throw_if_interrupted();
  const std::string text = message == nullptr ? "the engine gave no reason" : message;
  const auto error = nlohmann::json::parse(text.substr(std::min(text.find('{'), text.size())), nullptr, false);
  if (!error.is_object() || !error.contains("exception_message")) throw SqlError(text, false, std::nullopt);
  const std::string type = error.value("exception_type", "");
  const bool refused = type == "Binder" || type == "Parser" || type == "Catalog" || type == "Not implemented";
  std::optional<size_t> position;
  if (error.contains("position")) position = std::stoull(error.value("position", "0"));
  throw SqlError(plainly(error.value("exception_message", "")), refused, position);
}

std::unique_ptr<Connection> make_connection(EmbeddedDatabase& database, std::shared_ptr<void> owner) {
  return std::make_unique<EmbeddedConnection>(database, std::move(owner));
}

void detach_all(EmbeddedDatabase& database, const std::string& prefix) noexcept {
  Handle connection;
  if (duckdb_connect(database.handle.get(), connection.address()) == DuckDBError) return;
  const std::shared_lock planning(database.planning);
  const std::string list =
      "SELECT string_agg('DETACH ' || database_name, ';') FROM duckdb_databases() WHERE database_name ^@ '" + prefix +
      "'";
  Result result;
  if (duckdb_query(connection.get(), list.c_str(), result.address()) == DuckDBError) return;
  read_rows(result, [&](const Row& row) { duckdb_query(connection.get(), row[0].value_or("").c_str(), nullptr); });
}

}  // namespace granary::engine
