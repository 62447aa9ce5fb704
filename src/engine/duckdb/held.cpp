#include "engine/duckdb/held.hpp"

#include <numeric>

#include "base/error.hpp"

namespace granary::engine {
namespace {

constexpr const char* scan_function = "granary_held_rows";

using Value = Owned<duckdb_value, duckdb_destroy_value>;

// A deep copy. A vector that was only referred to would be shared by threads, and operators change theirs in place.
void copy_values(duckdb_vector from, idx_t first, idx_t end, duckdb_vector to, idx_t at) {
  static _duckdb_selection_vector* const every_row = [] {
    duckdb_selection_vector selection = duckdb_create_selection_vector(duckdb_vector_size());
    sel_t* rows = duckdb_selection_vector_get_data_ptr(selection);
    std::iota(rows, rows + duckdb_vector_size(), sel_t{0});
    return selection;
  }();
  duckdb_vector_copy_sel(from, to, every_row, end, first, at);
}

size_t bytes_in(duckdb_vector vector, idx_t count) {
  const LogicalType type(duckdb_vector_get_column_type(vector));
  size_t bytes = count * sizeof(duckdb_string_t);  // no value is wider
  switch (duckdb_get_type_id(type.get())) {
    case DUCKDB_TYPE_VARCHAR:
    case DUCKDB_TYPE_BLOB:
    case DUCKDB_TYPE_BIT:
    case DUCKDB_TYPE_BIGNUM:
      for (idx_t row = 0; row < count; ++row) {
        if (duckdb_validity_row_is_valid(duckdb_vector_get_validity(vector), row))
          bytes += duckdb_string_t_length(static_cast<duckdb_string_t*>(duckdb_vector_get_data(vector))[row]);
      }
      return bytes;
    case DUCKDB_TYPE_LIST:
    case DUCKDB_TYPE_MAP:
      return bytes + bytes_in(duckdb_list_vector_get_child(vector), duckdb_list_vector_get_size(vector));
    case DUCKDB_TYPE_ARRAY:
      return bytes_in(duckdb_array_vector_get_child(vector), count * duckdb_array_type_array_size(type.get()));
    case DUCKDB_TYPE_STRUCT:
    case DUCKDB_TYPE_UNION:
      for (idx_t member = 0; member < duckdb_struct_type_child_count(type.get()); ++member)
        bytes += bytes_in(duckdb_struct_vector_get_child(vector, member), count);
      return bytes;
    default:
      return bytes;
  }
}

using Bound = std::shared_ptr<const HeldRows>;

struct Cursor {
  std::vector<idx_t> columns;
  size_t next_chunk = 0;
};

template <class Object>
void destroy(void* object) {
  std::default_delete<Object>()(static_cast<Object*>(object));
}

void replace_scan(duckdb_replacement_scan_info info, const char* name, void* tables) {
  if (!static_cast<HeldTables*>(tables)->find(name)) return;
  duckdb_replacement_scan_set_function_name(info, scan_function);
  duckdb_replacement_scan_add_parameter(info, Value(duckdb_create_varchar(name)).get());
}

void bind_scan(duckdb_bind_info info) {
  const Value parameter(duckdb_bind_get_parameter(info, 0));
  const std::unique_ptr<char, void (*)(void*)> name(
      duckdb_is_null_value(parameter.get()) ? nullptr : duckdb_get_varchar(parameter.get()), duckdb_free);
  const Bound rows = name ? static_cast<HeldTables*>(duckdb_bind_get_extra_info(info))->find(name.get()) : nullptr;
  if (!rows) {
    duckdb_bind_set_error(info, "no rows are held under this name");
    return;
  }
  for (size_t i = 0; i < rows->names().size(); ++i)
    duckdb_bind_add_result_column(info, rows->names()[i].c_str(), rows->types()[i].get());
  duckdb_bind_set_cardinality(info, static_cast<idx_t>(rows->count()), true);
  duckdb_bind_set_bind_data(info, std::make_unique<Bound>(rows).release(), destroy<Bound>);
}

void start_scan(duckdb_init_info info) {
  auto cursor = std::make_unique<Cursor>();
  for (idx_t i = 0; i < duckdb_init_get_column_count(info); ++i)
    cursor->columns.push_back(duckdb_init_get_column_index(info, i));
  duckdb_init_set_init_data(info, cursor.release(), destroy<Cursor>);
}

void scan(duckdb_function_info info, duckdb_data_chunk output) {
  const HeldRows& rows = **static_cast<Bound*>(duckdb_function_get_bind_data(info));
  Cursor& cursor = *static_cast<Cursor*>(duckdb_function_get_init_data(info));
  if (cursor.next_chunk == rows.chunks().size()) return;
  duckdb_data_chunk chunk = rows.chunks()[cursor.next_chunk++].get();
  const idx_t count = duckdb_data_chunk_get_size(chunk);
  for (size_t i = 0; i < cursor.columns.size(); ++i) {
    copy_values(duckdb_data_chunk_get_vector(chunk, cursor.columns[i]), 0, count,
                duckdb_data_chunk_get_vector(output, i), 0);
  }
  duckdb_data_chunk_set_size(output, count);
}

}  // namespace

void HeldRows::append(duckdb_data_chunk from) {
  const idx_t count = duckdb_data_chunk_get_size(from);
  for (idx_t first = 0; first < count;) {
    const idx_t filled = static_cast<idx_t>(count_) % duckdb_vector_size();
    if (filled == 0) chunks_.push_back(make_chunk(types_));
    duckdb_data_chunk to = chunks_.back().get();
    const idx_t taken = std::min(count - first, duckdb_vector_size() - filled);
    for (size_t i = 0; i < types_.size(); ++i) {
      copy_values(duckdb_data_chunk_get_vector(from, i), first, first + taken, duckdb_data_chunk_get_vector(to, i),
                  filled);
    }
    duckdb_data_chunk_set_size(to, filled + taken);
    first += taken;
    count_ += static_cast<int64_t>(taken);
  }
  for (size_t i = 0; i < types_.size(); ++i) bytes_ += bytes_in(duckdb_data_chunk_get_vector(from, i), count);
}

std::shared_ptr<HeldTables> HeldTables::install(duckdb_database database) {
  auto tables = std::make_shared<HeldTables>();
  const Owned<duckdb_table_function, duckdb_destroy_table_function> function(duckdb_create_table_function());
  duckdb_table_function_set_name(function.get(), scan_function);
  duckdb_table_function_add_parameter(function.get(),
                                      LogicalType(duckdb_create_logical_type(DUCKDB_TYPE_VARCHAR)).get());
  duckdb_table_function_set_extra_info(function.get(), tables.get(), nullptr);
  duckdb_table_function_set_bind(function.get(), bind_scan);
  duckdb_table_function_set_init(function.get(), start_scan);
  duckdb_table_function_set_function(function.get(), scan);
  duckdb_table_function_supports_projection_pushdown(function.get(), true);
  ConnectionHandle connection;
  if (duckdb_connect(database, connection.address()) == DuckDBError ||
      duckdb_register_table_function(connection.get(), function.get()) == DuckDBError)
    throw failed("DuckDB didn't start: it takes no table function");
  duckdb_add_replacement_scan(database, replace_scan, tables.get(), nullptr);
  return tables;
}

std::shared_ptr<void> HeldTables::add(const std::string& name, std::shared_ptr<const HeldRows> rows) {
  {
    const std::scoped_lock lock(mutex_);
    tables_[name] = std::move(rows);
  }
  return {this, [self = shared_from_this(), name](void*) {
            const std::scoped_lock lock(self->mutex_);
            self->tables_.erase(name);
          }};
}

std::shared_ptr<const HeldRows> HeldTables::find(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  const auto found = tables_.find(name);
  return found == tables_.end() ? nullptr : found->second;
}

}  // namespace granary::engine
