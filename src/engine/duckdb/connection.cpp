#include "engine/duckdb/connection.hpp"

#include <cstdio>
#include <cstdlib>
#include <nlohmann/json.hpp>

namespace granary::engine {
namespace {

using Result = Owned<duckdb_result, duckdb_destroy_result>;
using Chunk = Owned<duckdb_data_chunk, duckdb_destroy_data_chunk>;

// With GRANARY_TRACE set, each statement and its time go to standard error.
class Trace {
 public:
  explicit Trace(const std::string& statement) : statement_(statement) {}
  ~Trace() {
    static const bool wanted = std::getenv("GRANARY_TRACE") != nullptr;
    if (!wanted) return;
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start_;
    static_cast<void>(std::fprintf(stderr, "-- %.1f ms\n%s;\n", taken.count(), statement_.c_str()));
  }
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

 private:
  const std::string& statement_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

void read_cell(duckdb_vector vector, idx_t index, Cell& cell) {
  if (!duckdb_validity_row_is_valid(duckdb_vector_get_validity(vector), index)) {
    cell.reset();
    return;
  }
  duckdb_string_t* value = static_cast<duckdb_string_t*>(duckdb_vector_get_data(vector)) + index;
  cell.emplace(duckdb_string_t_data(value), duckdb_string_t_length(*value));
}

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
  throw SqlError(std::string(trim(error.value("exception_message", ""))), refused, position);
}

Connection::Connection(std::shared_ptr<Database> database) : database_(std::move(database)) {
  if (duckdb_connect(database_->handle.get(), handle_.address()) == DuckDBError)
    throw failed("can't connect to DuckDB");
  hook_.emplace([this] { duckdb_interrupt(handle()); });
}

int64_t Connection::execute(const std::string& statement) {
  throw_if_interrupted();
  const Trace trace(statement);
  Result result;
  if (duckdb_query(handle(), statement.c_str(), result.address()) == DuckDBError) {
    throw_engine_error(duckdb_result_error(result.address()));
  }
  // CREATE TABLE AS gives its count only as a result row.
  if (duckdb_column_count(result.address()) != 1 || duckdb_column_type(result.address(), 0) != DUCKDB_TYPE_BIGINT)
    return 0;
  const Chunk chunk(duckdb_fetch_chunk(result.get()));
  if (chunk.get() == nullptr || duckdb_data_chunk_get_size(chunk.get()) == 0) return 0;
  return *static_cast<int64_t*>(duckdb_vector_get_data(duckdb_data_chunk_get_vector(chunk.get(), 0)));
}

void Connection::read(const std::string& select, const std::function<void(const Row&)>& on_row) {
  throw_if_interrupted();
  const Trace trace(select);
  Result result;
  if (duckdb_query(handle(), select.c_str(), result.address()) == DuckDBError) {
    throw_engine_error(duckdb_result_error(result.address()));
  }
  Row row(duckdb_column_count(result.address()));
  while (true) {
    throw_if_interrupted();
    const Chunk chunk(duckdb_fetch_chunk(result.get()));
    if (chunk.get() == nullptr) return;
    for (idx_t index = 0; index < duckdb_data_chunk_get_size(chunk.get()); ++index) {
      for (size_t column = 0; column < row.size(); ++column) {
        read_cell(duckdb_data_chunk_get_vector(chunk.get(), column), index, row[column]);
      }
      on_row(row);
    }
  }
}

Rows Connection::read(const std::string& select) {
  Rows rows;
  read(select, [&](const Row& row) { rows.push_back(row); });
  return rows;
}

void Connection::roll_back() noexcept {
  duckdb_query(handle(), "ROLLBACK", nullptr);
}

}  // namespace granary::engine
