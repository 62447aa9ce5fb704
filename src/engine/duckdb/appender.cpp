#include "engine/duckdb/connection.hpp"

namespace granary::engine {
namespace {

void discard(duckdb_appender* appender) {
  duckdb_appender_destroy(appender);
}

class DuckDbAppender final : public Appender {
 public:
  DuckDbAppender(Connection& connection, const sql::TableName& table) {
    check(duckdb_appender_create_ext(connection.handle(), table.catalog.empty() ? nullptr : table.catalog.c_str(),
                                     table.schema.c_str(), table.name.c_str(), handle_.address()));
  }

  void add_text(std::string_view value) override {
    check(duckdb_append_varchar_length(handle_.get(), value.data(), value.size()));
  }
  void add_blob(std::string_view bytes) override {
    check(duckdb_append_blob(handle_.get(), bytes.data(), bytes.size()));
  }
  void add_integer(int64_t value) override { check(duckdb_append_int64(handle_.get(), value)); }
  void add_null() override { check(duckdb_append_null(handle_.get())); }
  void end_row() override { check(duckdb_appender_end_row(handle_.get())); }
  void flush() override { check(duckdb_appender_flush(handle_.get())); }

 private:
  void check(duckdb_state state) const {
    if (state == DuckDBError) throw_engine_error(duckdb_appender_error(handle_.get()));
  }

  Owned<duckdb_appender, discard> handle_;
};

}  // namespace

std::unique_ptr<Appender> make_appender(Connection& connection, const sql::TableName& table) {
  return std::make_unique<DuckDbAppender>(connection, table);
}

}  // namespace granary::engine
