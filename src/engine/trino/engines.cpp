#include "engine/trino/engines.hpp"

#include "sql/print.hpp"

namespace granary::engine::trino {

int64_t Engines::run(const std::string& statement, const Names& properties,
                     const std::function<void(const Row&)>& on_row) {
  const TrinoOptions& options = warehouse->options;
  // A scan waits for the keys of the join above it, by which it skips files and row groups.
  const Names usual{options.catalog + ".dynamic_filtering_wait_timeout=10s",
                    "enable_large_dynamic_filters=true",
                    options.catalog + ".parquet_writer_block_size=8MB",
                    "merge_project_with_values=false",  // or planning works on every cell of inline rows
                    options.catalog + ".collect_extended_statistics_on_write=false",
                    options.staging_catalog + ".timestamp_precision=MICROSECONDS"};
  warehouse->throw_if_given_up();
  try {
    return client.run(statement, concat(usual, properties), on_row);
  } catch (const Outage& outage) {
    warehouse->give_up(outage.what());
    throw;
  }
}

void Engines::stand_in(const sql::TableName& table, const sql::Columns& columns) {
  const std::scoped_lock alone(warehouse->defining);
  if (table.catalog.empty()) local->execute(sql::CreateSchema{table.schema});
  local->commit({sql::Drop{table}, sql::CreateTable{table, sql::no_rows(columns)}});
}

sql::Columns Engines::columns_of(const sql::TableName& table) const {
  return local->describe_text("FROM " + sql::to_duckdb(table));
}

std::shared_ptr<const Catalog> Engines::catalog() const {
  if (in_commit) return in_commit;
  return snapshot ? snapshot : warehouse->catalog();
}

std::shared_ptr<void> Engines::dropper_of(const sql::TableName& scratch) {
  return {this, [weak = std::weak_ptr(warehouse), in_duckdb = local->dropper_of(scratch), scratch](void*) mutable {
            if (const std::shared_ptr<OpenWarehouse> open = weak.lock()) open->release(scratch);
            in_duckdb.reset();
          }};
}

void Engines::drop_unused() {
  warehouse->throw_if_given_up();
  try {
    warehouse->drop_unused(client);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): they are tried again when the warehouse is closed
  }
}

std::string stored_names(const sql::Columns& columns, const Names& more) {
  Names names;
  for (const sql::Column& column : columns) names.push_back(sql::quote_name(sql::trino::storable_name(column.name)));
  return "(" + join(concat(names, more)) + ")";
}

}  // namespace granary::engine::trino
