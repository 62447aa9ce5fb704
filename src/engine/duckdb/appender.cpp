#include <cstring>
#include <utility>

#include "engine/duckdb/embedded.hpp"
#include "engine/trace.hpp"
#include "sql/print.hpp"

namespace granary::engine {
namespace {

// Writes values straight into a chunk's vectors, and hands the chunk on when it is full.
class ChunkAppender : public Appender {
 public:
  void add_text(std::string_view value) final {
    duckdb_vector_assign_string_element_len(columns_.at(column_++).vector, row_, value.data(), value.size());
  }

  void add_bytes(const void* value, size_t size) final {
    std::memcpy(columns_.at(column_++).data + (row_ * size), value, size);
  }

  void add_null() final {
    Column& column = columns_.at(column_++);
    if (column.validity == nullptr) {
      duckdb_vector_ensure_validity_writable(column.vector);
      column.validity = duckdb_vector_get_validity(column.vector);
    }
    duckdb_validity_set_row_invalid(column.validity, row_);
  }

  void end_row() final {
    if (std::exchange(column_, 0) != columns_.size()) throw std::logic_error("an appended row lacks values");
    if (++row_ == capacity_) end_chunk();
  }

 protected:
  void start(const std::vector<LogicalType>& types) {
    chunk_ = make_chunk(types);
    columns_.resize(types.size());
    start_chunk();
  }

  void end_chunk() {
    if (row_ == 0) return;
    duckdb_data_chunk_set_size(chunk_.get(), row_);
    take(chunk_.get());
    start_chunk();
  }

 private:
  struct Column {
    duckdb_vector vector = nullptr;
    char* data = nullptr;
    uint64_t* validity = nullptr;  // until its first NULL, none
  };

  virtual void take(duckdb_data_chunk chunk) = 0;

  void start_chunk() {
    duckdb_data_chunk_reset(chunk_.get());
    for (size_t i = 0; i < columns_.size(); ++i) {
      duckdb_vector vector = duckdb_data_chunk_get_vector(chunk_.get(), i);
      columns_[i] = {vector, static_cast<char*>(duckdb_vector_get_data(vector))};
    }
    row_ = 0;
  }

  Chunk chunk_;
  std::vector<Column> columns_;
  idx_t capacity_ = duckdb_vector_size();
  idx_t row_ = 0;
  size_t column_ = 0;
};

void discard(duckdb_appender* appender) {
  duckdb_appender_destroy(appender);
}

// The engine writes appended rows by a statement of its own, which it plans like any other.
class TableAppender final : public ChunkAppender {
 public:
  TableAppender(EmbeddedDatabase& database, duckdb_connection connection, const sql::TableName& table)
      : planning_(database.planning), statement_(fmt("INSERT INTO {} FROM appended_rows", sql::to_duckdb(table))) {
    const std::shared_lock planning(planning_);
    check(duckdb_appender_create_ext(connection, table.catalog.empty() ? nullptr : table.catalog.c_str(),
                                     table.schema.c_str(), table.name.c_str(), handle_.address()));
    std::vector<LogicalType> types;
    for (idx_t i = 0; i < duckdb_appender_column_count(handle_.get()); ++i)
      types.emplace_back(duckdb_appender_column_type(handle_.get(), i));
    start(types);
  }

  ~TableAppender() override {
    const std::shared_lock planning(planning_);
    duckdb_appender_close(handle_.get());
  }
  TableAppender(const TableAppender&) = delete;
  TableAppender& operator=(const TableAppender&) = delete;

  void flush() override {
    end_chunk();
    if (!std::exchange(has_rows_, false)) return;
    const Trace trace(statement_);
    const std::shared_lock planning(planning_);
    check(duckdb_appender_flush(handle_.get()));
  }

 private:
  void take(duckdb_data_chunk chunk) override {
    const std::shared_lock planning(planning_);
    has_rows_ = true;
    check(duckdb_append_data_chunk(handle_.get(), chunk));
  }

  void check(duckdb_state state) const {
    if (state == DuckDBError) throw_engine_error(duckdb_appender_error(handle_.get()));
  }

  std::shared_mutex& planning_;
  std::string statement_;  // for the trace
  Owned<duckdb_appender, discard> handle_;
  bool has_rows_ = false;
};

class HeldAppender final : public ChunkAppender {
 public:
  explicit HeldAppender(HeldRows& rows) : rows_(rows) { start(rows.types()); }

  void flush() override { end_chunk(); }

 private:
  void take(duckdb_data_chunk chunk) override { rows_.append(chunk); }

  HeldRows& rows_;
};

}  // namespace

std::unique_ptr<Appender> make_appender(EmbeddedDatabase& database, duckdb_connection connection,
                                        const sql::TableName& table) {
  return std::make_unique<TableAppender>(database, connection, table);
}

std::unique_ptr<HeldRows> appended_rows(const sql::Columns& columns, const std::function<void(Appender&)>& fill) {
  static const std::map<std::string_view, duckdb_type> staged_types{
      {"BIGINT", DUCKDB_TYPE_BIGINT},   {"BLOB", DUCKDB_TYPE_BLOB},         {"BOOLEAN", DUCKDB_TYPE_BOOLEAN},
      {"DATE", DUCKDB_TYPE_DATE},       {"DOUBLE", DUCKDB_TYPE_DOUBLE},     {"FLOAT", DUCKDB_TYPE_FLOAT},
      {"INTEGER", DUCKDB_TYPE_INTEGER}, {"SMALLINT", DUCKDB_TYPE_SMALLINT}, {"TIMESTAMP", DUCKDB_TYPE_TIMESTAMP},
      {"UUID", DUCKDB_TYPE_UUID},       {"VARCHAR", DUCKDB_TYPE_VARCHAR},   {"UTINYINT", DUCKDB_TYPE_UTINYINT}};
  std::vector<LogicalType> types;
  for (const sql::Column& column : columns) {
    const auto found = staged_types.find(column.type.name());
    if (found == staged_types.end()) return nullptr;
    types.emplace_back(duckdb_create_logical_type(found->second));
  }
  auto rows = std::make_unique<HeldRows>(sql::names_of(columns), std::move(types));
  HeldAppender appender(*rows);
  fill(appender);
  appender.flush();
  return rows;
}

}  // namespace granary::engine
