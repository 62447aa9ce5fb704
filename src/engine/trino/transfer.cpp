#include "engine/trino/transfer.hpp"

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

std::string as_values(Link& link, const sql::TableName& table, const sql::Columns& columns) {
  const sql::Rel portable = in_slots(table, columns, sql::trino::to_portable);
  Names rows;
  for (const Row& row : link.local->query(portable)) {
    Names cells;
    for (const Cell& cell : row) cells.push_back(cell ? quoted_text(*cell) : "NULL");
    rows.push_back(fmt("ROW({})", join(cells)));
  }
  return from_slots(columns, fmt("(VALUES {}) t({})", join(rows), join(portable.columns())), false);
}

// Returns its name in full.
std::string create_external(Link& link, const std::string& name, const Names& definitions, const std::string& folder) {
  const std::string table = own_table(link.site->options, name, link.site->options.staging_catalog);
  link.run(fmt("CREATE TABLE {} ({}) WITH (format = 'PARQUET', external_location = {})", table, join(definitions),
               quoted_text(folder)));
  return table;
}

std::string as_landed(Link& link, const sql::TableName& table, const sql::Columns& columns) {
  const std::string name = link.site->new_name("landing", true);
  const std::string folder = link.site->options.landing->put(name, [&](const std::filesystem::path& file) {
    link.local->execute_text(fmt("COPY ({}) TO {} (FORMAT parquet)",
                                 sql::to_duckdb(in_slots(table, columns, sql::trino::to_landed)),
                                 sql::quote_text(file.string())));
  });
  Names definitions;
  for (const sql::Column& column : columns) {
    const Type type = supported(column.type);
    definitions.push_back(slot(definitions.size()) + " " +
                          (sql::trino::lands_as_it_is(type) ? sql::trino::spelling_of(type) : "varchar"));
  }
  try {
    return from_slots(columns, create_external(link, name, definitions, folder), true);
  } catch (const StatementError& error) {
    throw failed(fmt("the cluster can't read {}: {}", folder, error.what()),
                 "`landing` must be a place that every node reaches under that name, through the Hive catalog "
                 "`staging_catalog`");
  }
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
    const bool is_local = file.place.starts_with('/');
    for (const char* scheme : is_local ? std::vector{"file:", "file://"} : std::vector{""}) {
      paths.push_back(quoted_text(scheme + file.place));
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

int64_t few_rows(const sql::Columns& columns) {
  constexpr int64_t most_rows = 200;
  constexpr int64_t most_cells = 2000;
  return std::min(most_rows, most_cells / std::max<int64_t>(std::ssize(columns), 1));
}

std::string ship(Link& link, const sql::TableName& table, const Temporary& shape) {
  constexpr size_t longest_values = 64'000;
  if (shape.rows == 0) return no_rows_of(shape.columns);
  const std::string values = shape.rows <= few_rows(shape.columns) ? as_values(link, table, shape.columns) : "";
  return !values.empty() && values.size() <= longest_values ? values : as_landed(link, table, shape.columns);
}

std::optional<int64_t> fetch(Link& link, const sql::TableName& table, const sql::trino::Select& select,
                             std::optional<int64_t> most) {
  sql::Columns slots;
  sql::Fields fields;
  for (const auto& [name, type] : select.columns) {
    slots.push_back({slot(slots.size()), "VARCHAR"});
    fields.push_back({name, sql::trino::from_portable(col(slots.back().name), supported(type))});
  }
  const sql::Rel texts = link.local->stash("fetched", sql::no_rows(slots)).rows;
  int64_t count = 0;
  struct TooMany {};
  try {
    const std::unique_ptr<Appender> appender = link.local->appender(texts->table);
    link.run(select.text, {}, [&](const Row& row) {
      if (count++ == most) throw TooMany();  // NOLINT(bugprone-std-exception-baseclass): it never leaves this function
      if (row.size() != slots.size()) throw Outage("Trino's answer has rows of another length than was asked for");
      for (const Cell& cell : row) cell ? appender->add_text(*cell) : appender->add_null();
      appender->end_row();
    });
    appender->flush();
    link.local->execute(sql::CreateTable{table, texts.project(fields)});
  } catch (const TooMany&) {
    count = -1;
  }
  link.local->execute(sql::Drop{texts->table});
  return count < 0 ? std::nullopt : std::optional(count);
}

sql::Rel read_in_place(Link& link, const std::vector<ParquetFile>& files, const sql::Columns& columns,
                       const Names& numbering) {
  constexpr size_t files_at_once = 500;
  const std::optional<Names> definitions = hive_definitions(columns);
  if (!definitions) return {};
  Temporary found{.side = Side::There, .columns = columns, .stored = link.site->new_name("scratch")};
  for (const std::string& name : numbering) found.columns.push_back({name, "BIGINT"});
  const std::string& hive = link.site->options.staging_catalog;
  const Names in_order{"task_concurrency=1", hive + ".max_split_size=1000TB", hive + ".max_initial_split_size=1000TB",
                       hive + ".parquet_use_column_names=true"};
  try {
    for (size_t first = 0, end = 0; first < files.size(); first = end) {
      while (end < files.size() && end < first + files_at_once && folder_of(files[end]) == folder_of(files[first]))
        ++end;
      const std::string source =
          create_external(link, link.site->new_name("landing", true), *definitions, folder_of(files[first]));
      const std::string into = link.own_table(found.stored) + " " + stored_names(found.columns);
      found.rows += link.run((first == 0 ? fmt("CREATE TABLE {} AS\n", into) : fmt("INSERT INTO {}\n", into)) +
                                 numbered_rows(source, columns, std::span(files).subspan(first, end - first), first),
                             in_order);
    }
  } catch (const StatementError&) {
    return {};
  }
  if (found.rows != std::ranges::fold_left(files | std::views::transform(&ParquetFile::rows), int64_t{0}, std::plus()))
    return {};
  found.select = fmt("SELECT {} FROM {}", select_list(found.columns), link.own_table(found.stored));
  const sql::TableName table = link.local->scratch_name("files");
  link.stand_in(table, found.columns);
  link.site->set_temporary(table, found);
  return sql::scan(table, sql::names_of(found.columns));
}

}  // namespace granary::engine::trino
