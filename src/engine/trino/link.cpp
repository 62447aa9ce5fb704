#include "engine/trino/link.hpp"

#include "sql/print.hpp"

namespace granary::engine::trino {

int64_t Link::run(const std::string& statement, const Names& properties,
                  const std::function<void(const Row&)>& on_row) {
  const TrinoOptions& options = site->options;
  // A scan waits for the keys of the join above it, by which it skips files and row groups.
  const Names usual{options.catalog + ".dynamic_filtering_wait_timeout=10s",
                    "enable_large_dynamic_filters=true",
                    options.catalog + ".parquet_writer_block_size=8MB",
                    "merge_project_with_values=false",  // or planning works on every cell of inline rows
                    options.catalog + ".collect_extended_statistics_on_write=false",
                    options.staging_catalog + ".timestamp_precision=MICROSECONDS"};
  site->throw_if_given_up();
  try {
    return client.run(statement, concat(usual, properties), on_row);
  } catch (const Outage& outage) {
    site->give_up(outage.what());
    throw;
  }
}

void Link::stand_in(const sql::TableName& table, const sql::Columns& columns) {
  const std::scoped_lock alone(site->defining);
  if (table.catalog.empty()) local->execute(sql::CreateSchema{table.schema});
  local->execute(sql::Drop{table});
  local->execute(sql::CreateTable{table, sql::no_rows(columns)});
}

std::string stored_names(const sql::Columns& columns, const Names& more) {
  Names names;
  for (const sql::Column& column : columns) names.push_back(sql::quote_name(sql::trino::storable_name(column.name)));
  return "(" + join(concat(names, more)) + ")";
}

}  // namespace granary::engine::trino
