#include <cstring>
#include <utility>

#include "engine/duckdb/embedded.hpp"

namespace granary::engine {
namespace {

void discard(duckdb_appender* appender) {
  duckdb_appender_destroy(appender);
}

class DuckDbAppender final : public Appender {
 public:
  DuckDbAppender(EmbeddedDatabase& database, duckdb_connection connection, const sql::TableName& table)
      : planning_(database.planning) {
    const std::shared_lock planning(planning_);
    check(duckdb_appender_create_ext(connection, table.catalog.empty() ? nullptr : table.catalog.c_str(),
                                     table.schema.c_str(), table.name.c_str(), handle_.address()));
    std::vector<duckdb_logical_type> types(duckdb_appender_column_count(handle_.get()));
    for (size_t i = 0; i < types.size(); ++i) types[i] = duckdb_appender_column_type(handle_.get(), i);
    *chunk_.address() = duckdb_create_data_chunk(types.data(), types.size());
    for (duckdb_logical_type& type : types) duckdb_destroy_logical_type(&type);
    columns_.resize(types.size());
    start_chunk();
  }

  ~DuckDbAppender() override {
    const std::shared_lock planning(planning_);
    duckdb_appender_close(handle_.get());
  }
  DuckDbAppender(const DuckDbAppender&) = delete;
  DuckDbAppender& operator=(const DuckDbAppender&) = delete;

  void add_text(std::string_view value) override {
    duckdb_vector_assign_string_element_len(columns_.at(column_++).vector, row_, value.data(), value.size());
  }

  void add_bytes(const void* value, size_t size) override {
    std::memcpy(columns_.at(column_++).data + (row_ * size), value, size);
  }

  void add_null() override {
    Column& column = columns_.at(column_++);
    if (column.validity == nullptr) {
      duckdb_vector_ensure_validity_writable(column.vector);
      column.validity = duckdb_vector_get_validity(column.vector);
    }
    duckdb_validity_set_row_invalid(column.validity, row_);
  }

  void end_row() override {
    if (std::exchange(column_, 0) != columns_.size()) throw std::logic_error("an appended row lacks values");
    if (++row_ == capacity_) end_chunk();
  }

  void flush() override {
    if (row_ > 0) end_chunk();
    const std::shared_lock planning(planning_);
    check(duckdb_appender_flush(handle_.get()));
  }

 private:
  struct Column {
    duckdb_vector vector = nullptr;
    char* data = nullptr;
    uint64_t* validity = nullptr;  // until its first NULL, none
  };

  void start_chunk() {
    duckdb_data_chunk_reset(chunk_.get());
    for (size_t i = 0; i < columns_.size(); ++i) {
      duckdb_vector vector = duckdb_data_chunk_get_vector(chunk_.get(), i);
      columns_[i] = {vector, static_cast<char*>(duckdb_vector_get_data(vector))};
    }
    row_ = 0;
  }

  void end_chunk() {
    duckdb_data_chunk_set_size(chunk_.get(), row_);
    const std::shared_lock planning(planning_);
    check(duckdb_append_data_chunk(handle_.get(), chunk_.get()));
    start_chunk();
  }

  void check(duckdb_state state) const {
    if (state == DuckDBError) throw_engine_error(duckdb_appender_error(handle_.get()));
  }

  std::shared_mutex& planning_;  // the engine writes appended rows by a statement of its own
  Owned<duckdb_appender, discard> handle_;
  Owned<duckdb_data_chunk, duckdb_destroy_data_chunk> chunk_;
  std::vector<Column> columns_;
  idx_t capacity_ = duckdb_vector_size();
  idx_t row_ = 0;
  size_t column_ = 0;
};

}  // namespace

std::unique_ptr<Appender> make_appender(EmbeddedDatabase& database, duckdb_connection connection,
                                        const sql::TableName& table) {
  return std::make_unique<DuckDbAppender>(database, connection, table);
}

}  // namespace granary::engine
