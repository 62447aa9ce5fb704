#include "engine/trino/transfer.hpp"

#include "engine/scratch_writer.hpp"
#include "sql/print.hpp"
#include "sql/trino/portable.hpp"

namespace granary::engine::trino {
namespace {

using sql::col;
using sql::quote_name;
using sql::Type;
using sql::trino::quoted_text;
using sql::trino::supported;

std::string slot(size_t index) {
  return fmt("c{}", index);
}

sql::Rel in_slots(const sql::TableName& table, const sql::Columns& columns,
                  sql::Expr (*form)(const sql::Expr&, const Type&)) {
  sql::Fields fields;
  for (const auto& [name, type] : columns) fields.push_back({slot(fields.size()), form(col(name), supported(type))});
  return sql::scan(table, sql::names_of(columns)).project(fields);
}

std::string from_slots(const sql::Columns& columns, const std::string& source, bool is_landed) {
  Names items;
  for (const sql::Column& column : columns) {
    const Type type = supported(column.type);
    const std::string value = slot(items.size());
    items.push_back((is_landed && sql::trino::lands_as_it_is(type) ? value : sql::trino::from_portable(value, type)) +
                    " AS " + quote_name(column.name));
  }
  return fmt("SELECT {} FROM {}", join(items), source);
}

// Empty if the rows are too many to write into a statement.
std::string as_values(Engines& engines, const sql::TableName& table, const Temporary& shape) {
  constexpr int64_t most_rows = 200;
  constexpr int64_t most_cells = 2000;
  constexpr size_t longest = 64'000;
  if (shape.rows > most_rows || shape.rows * std::ssize(shape.columns) > most_cells) return {};
  const sql::Rel portable = in_slots(table, shape.columns, sql::trino::to_portable);
  Names rows;
  for (const Row& row : engines.local->query(portable)) {
    Names cells;
    for (const Cell& cell : row) cells.push_back(cell ? quoted_text(*cell) : "NULL");
    rows.push_back(fmt("ROW({})", join(cells)));
  }
  const std::string select =
      from_slots(shape.columns, fmt("(VALUES {}) t({})", join(rows), join(portable.columns())), false);
  return select.size() <= longest ? select : "";
}

// Returns its name in full.
std::string create_external(Engines& engines, const std::string& name, const Names& definitions,
                            const std::string& folder) {
  const std::string table = own_table(engines.warehouse->options, name, engines.warehouse->options.staging_catalog);
  engines.run(fmt("CREATE TABLE {} ({}) WITH (format = 'PARQUET', external_location = {})", table, join(definitions),
                  quoted_text(folder)));
  return table;
}

std::string create_landing(Engines& engines, const std::string& name, const Names& definitions,
                           const std::string& folder) {
  engines.drop_unused();
  try {
    return create_external(engines, name, definitions, folder);
  } catch (const StatementError& error) {
    throw failed(fmt("the cluster can't read {}: {}", folder, error.what()),
                 "`landing` must be a place that every node reaches under that name, through the Hive catalog "
                 "`staging_catalog`");
  }
}

// Returns the folder's URL.
std::string land(Engines& engines, const std::string& name, const std::string& file, const sql::Rel& rows) {
  return engines.warehouse->options.landing->put(name, file, [&](const std::filesystem::path& path) {
    engines.local->execute_text(
        fmt("COPY ({}) TO {} (FORMAT parquet)", sql::to_duckdb(rows), sql::quote_text(path.string())));
  });
}

// As "$path" may give a file's URL.
Names spellings_of_url(const std::string& url) {
  constexpr std::string_view local = "file://";
  if (!url.starts_with(local)) return {quoted_text(url)};
  return {quoted_text(url), quoted_text("file:" + url.substr(local.size()))};
}

// The file holds all the rows as one JSON text, so one table serves for any columns, and a file that the cluster
// doesn't find is an error and not an empty result. Empty if that text would be too long.
std::string as_shared_landing(Engines& engines, const sql::TableName& table, Temporary& shipped) {
  constexpr int64_t longest = 12'000'000;
  constexpr int most_files = 200;  // each statement lists them, and they go only together
  if (shipped.rows > most_fetched_rows(shipped.columns)) return {};
  const sql::Rel portable = in_slots(table, shipped.columns, sql::trino::to_portable);
  const sql::Rel texts = portable.project(
      {{"row", sql::cast(sql::call("to_json", {sql::call("list_value", sql::cols(portable.columns()))}), "VARCHAR")}});
  const sql::Expr bytes = sql::aggregate("sum", {sql::call("strlen", {col("row")})});
  if (to_integer(engines.local->query(texts.group({}, {{"bytes", bytes}})).at(0).at(0)) > longest) return {};

  OpenWarehouse& warehouse = *engines.warehouse;
  const std::scoped_lock alone(warehouse.shipping);
  SharedLanding landing = warehouse.shared_landing;
  if (landing.files % most_files == 0) {
    const std::string name = warehouse.new_name("landing", true);
    landing = {name, warehouse.keeper_of(name)};
  }
  const std::string file = fmt("{}.parquet", ++landing.files);
  const sql::Expr list =
      sql::call("concat", {sql::text("["), sql::aggregate("string_agg", {col("row"), sql::text(",")}), sql::text("]")});
  const std::string folder = land(engines, landing.name, file, texts.group({}, {{"content", list}}));
  if (landing.files == 1) create_landing(engines, landing.name, {"content varchar"}, folder);
  warehouse.shared_landing = landing;
  shipped.landing = landing.keeper;

  const std::string missing =
      fmt("the cluster doesn't find {}/{}; `staging_catalog` must not cache the listings of files", folder, file);
  const std::string content =
      fmt("SELECT coalesce(max(content), CAST(fail({}) AS varchar)) AS content FROM {} WHERE \"$path\" IN ({})",
          quoted_text(missing), own_table(warehouse.options, landing.name, warehouse.options.staging_catalog),
          join(spellings_of_url(folder + "/" + file)));
  Names slots;
  for (const std::string& name : portable.columns()) slots.push_back(fmt("cells[{}] AS {}", slots.size() + 1, name));
  // The LIMIT tells the planner how many rows there are, so that it hashes them and not a table.
  return from_slots(shipped.columns,
                    fmt("(SELECT {} FROM ({}) CROSS JOIN UNNEST(CAST(json_parse(content) AS "
                        "array(array(varchar)))) t(cells) LIMIT {})",
                        join(slots), content, shipped.rows),
                    false);
}

std::string as_own_landing(Engines& engines, const sql::TableName& table, Temporary& shipped) {
  const std::string name = engines.warehouse->new_name("landing", true);
  shipped.landing = engines.warehouse->keeper_of(name);
  const std::string folder =
      land(engines, name, "rows.parquet", in_slots(table, shipped.columns, sql::trino::to_landed));
  Names definitions;
  for (const sql::Column& column : shipped.columns) {
    const Type type = supported(column.type);
    definitions.push_back(slot(definitions.size()) + " " +
                          (sql::trino::lands_as_it_is(type) ? sql::trino::spelling_of(type) : "varchar"));
  }
  return from_slots(shipped.columns, create_landing(engines, name, definitions, folder), true);
}

// None unless Hive reads them all just as DuckDB does.
std::optional<Names> hive_definitions(const sql::Columns& columns) {
  Names definitions;
  for (const auto& [name, spelled] : columns) {
    const bool is_plain = contains({"BOOLEAN", "TINYINT", "SMALLINT", "INTEGER", "BIGINT", "FLOAT", "DOUBLE", "VARCHAR",
                                    "BLOB", "DATE", "TIMESTAMP", "TIMESTAMP WITH TIME ZONE"},
                                   spelled.name()) ||
                          spelled.is(sql::Family::Decimal);
    if (!is_plain || sql::trino::storable_name(name) != lower(name)) return std::nullopt;
    definitions.push_back(quote_name(lower(name)) + " " + sql::trino::spelling_of(supported(spelled)));
  }
  return definitions;
}

// Hive has no number for a row. One reader takes each file whole, and one thread counts what it sends.
std::string numbered_rows(const std::string& table, const sql::Columns& columns, std::span<const ParquetFile> files,
                          size_t first) {
  Names paths;
  Names known;
  for (const ParquetFile& file : files) {
    for (const std::string& path : spellings_of_url((file.place.starts_with('/') ? "file://" : "") + file.place)) {
      paths.push_back(path);
      known.push_back(
          fmt("({}, {}, BIGINT '{}')", paths.back(), file.bytes, first + static_cast<size_t>(&file - files.data())));
    }
  }
  Names values;
  for (const auto& [name, type] : columns)
    values.push_back(sql::trino::from_parquet("found." + quote_name(lower(name)), supported(type)));
  return fmt(
      "SELECT {}, known.part, found._granary_line FROM (SELECT *, \"$path\" AS _granary_path, \"$file_size\" AS "
      "_granary_bytes, "
      "row_number() OVER (PARTITION BY \"$path\") AS _granary_line FROM {} WHERE \"$path\" IN ({})) found\n"
      "JOIN (VALUES {}) known(path, bytes, part) ON known.path = found._granary_path AND known.bytes = "
      "found._granary_bytes",
      join(values), table, join(paths), join(known));
}

std::string folder_of(const ParquetFile& file) {
  return (file.place.starts_with('/') ? "file://" : "") + file.place.substr(0, file.place.rfind('/'));
}

}  // namespace

int64_t most_fetched_rows(const sql::Columns& columns) {
  constexpr int64_t most_rows = 100'000;
  constexpr int64_t most_cells = 1'000'000;
  return std::min(most_rows, most_cells / std::max<int64_t>(std::ssize(columns), 1));
}

void ship(Engines& engines, const sql::TableName& table, Temporary& shipped) {
  std::string& select = shipped.select;
  select = shipped.rows == 0 ? no_rows_of(shipped.columns) : as_values(engines, table, shipped);
  if (select.empty()) select = as_shared_landing(engines, table, shipped);
  if (select.empty()) select = as_own_landing(engines, table, shipped);
}

sql::Rel fetch(Engines& engines, const sql::trino::Select& select, std::optional<int64_t> most) {
  sql::Columns slots;
  sql::Fields fields;
  for (const auto& [name, type] : select.columns) {
    slots.push_back({slot(slots.size()), "VARCHAR"});
    fields.push_back({name, sql::trino::from_portable(col(slots.back().name), supported(type))});
  }
  ScratchWriter texts(*engines.local, "fetched", slots);
  int64_t count = 0;
  struct TooMany {};
  try {
    engines.run(select.text, {}, [&](const Row& row) {
      if (count++ == most) throw TooMany();  // NOLINT(bugprone-std-exception-baseclass): it never leaves this function
      if (row.size() != slots.size()) throw Outage("Trino's answer has rows of another length than was asked for");
      for (const Cell& cell : row) cell ? texts.add_text(*cell) : texts.add_null();
      texts.end_row();
    });
  } catch (const TooMany&) {
    return {};
  }
  return texts.rows().rows.project(fields);
}

sql::Rel read_in_place(Engines& engines, const std::vector<ParquetFile>& files, const sql::Columns& columns,
                       const Names& numbering) {
  constexpr size_t files_at_once = 500;
  const std::optional<Names> definitions = hive_definitions(columns);
  const int64_t rows =
      std::ranges::fold_left(files | std::views::transform(&ParquetFile::rows), int64_t{0}, std::plus());
  // DuckDB reads a few rows sooner than the cluster makes a table of them.
  if (!definitions || rows <= most_fetched_rows(columns)) return {};
  Temporary found{.side = Side::Cluster, .columns = columns, .stored = engines.warehouse->new_name("scratch")};
  for (const std::string& name : numbering) found.columns.push_back({name, "BIGINT"});
  const std::string& hive = engines.warehouse->options.staging_catalog;
  const Names in_order{"task_concurrency=1", hive + ".max_split_size=1000TB", hive + ".max_initial_split_size=1000TB",
                       hive + ".parquet_use_column_names=true"};
  try {
    for (size_t first = 0, end = 0; first < files.size(); first = end) {
      while (end < files.size() && end < first + files_at_once && folder_of(files[end]) == folder_of(files[first]))
        ++end;
      const std::string name = engines.warehouse->new_name("landing", true);
      const std::shared_ptr<void> keeper = engines.warehouse->keeper_of(name);
      const std::string source = create_external(engines, name, *definitions, folder_of(files[first]));
      const std::string into = engines.own_table(found.stored) + " " + stored_names(found.columns);
      found.rows += engines.run((first == 0 ? fmt("CREATE TABLE {} AS\n", into) : fmt("INSERT INTO {}\n", into)) +
                                    numbered_rows(source, columns, std::span(files).subspan(first, end - first), first),
                                in_order);
    }
  } catch (const StatementError&) {
    return {};
  }
  if (found.rows != rows) return {};
  found.select = fmt("SELECT {} FROM {}", select_list(found.columns), engines.own_table(found.stored));
  const sql::TableName table = engines.local->scratch_name("files");
  engines.stand_in(table, found.columns);
  engines.warehouse->set_temporary(table, found);
  return scratch_of(table, sql::names_of(found.columns), found.rows, engines.dropper_of(table)).rows;
}

}  // namespace granary::engine::trino
