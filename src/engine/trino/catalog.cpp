#include "engine/trino/catalog.hpp"

#include <nlohmann/json.hpp>

#include "sql/print.hpp"
#include "sql/trino/translator.hpp"

// The names of these members are part of the warehouse's format.
namespace granary::engine::trino {
namespace {

using Json = nlohmann::json;
using sql::quote_name;
using sql::trino::quoted_text;

// Of the log and of stored rows. What the tables mean has a version of its own, in meta.warehouse.
constexpr int log_format = 1;

Json to_json(const Entry& entry) {
  Json columns = Json::array();
  for (const auto& [name, type] : entry.columns) columns.push_back(Json::array({name, type}));
  const Upkeep& upkeep = entry.upkeep;
  return {{"schema", entry.name.schema},
          {"name", entry.name.name},
          {"columns", columns},
          {"stored", entry.stored},
          {"select", entry.select},
          {"inputs", entry.inputs},
          {"most_rows", entry.most_rows},
          {"writes", upkeep.writes},
          {"tidied_at", upkeep.tidied_at},
          {"last_ending", upkeep.last_ending},
          {"sweep_through", upkeep.sweep_through},
          {"sweep_from", upkeep.sweep_from}};
}

Entry entry_of(const Json& json) {
  Entry entry{.name = {json.at("schema"), json.at("name")}};
  for (const Json& column : json.at("columns"))
    entry.columns.push_back({column.at(0), column.at(1).get<std::string>()});
  json.at("stored").get_to(entry.stored);
  json.at("select").get_to(entry.select);
  json.at("inputs").get_to(entry.inputs);
  entry.most_rows = json.at("most_rows");
  entry.upkeep = {json.at("writes"), json.at("tidied_at"), json.at("last_ending"), json.at("sweep_through"),
                  json.at("sweep_from")};
  return entry;
}

std::string log_row(int64_t number, const std::string& key, const std::optional<Json>& value) {
  return fmt("(BIGINT '{}', {}, {})", number, quoted_text(key),
             value ? quoted_text(value->dump(-1, ' ', false, Json::error_handler_t::replace)) : "NULL");
}

std::string mark_of(int64_t number, const std::string& views_in) {
  return log_row(number, "", Json{{"format", log_format}, {"views_in", views_in}});
}

void take_mark(Catalog& catalog, const Rows& rows, const TrinoOptions& options) {
  for (const Row& row : rows) {
    if (row.at(1) != "") continue;
    const Json mark = Json::parse(row.at(2).value_or(""));
    if (mark.at("format") > log_format) {
      throw failed(fmt("{} has format version {}, which is newer than the {} that this Granary reads",
                       own_table(options, log_table), mark.at("format").dump(), log_format),
                   "upgrade Granary; the warehouse was not changed");
    }
    ++catalog.commits;
    catalog.number = to_integer(row[0]);
    mark.at("views_in").get_to(catalog.views_in);
  }
}

}  // namespace

const Entry* Catalog::find(const sql::TableName& table) const {
  const auto found = table.catalog.empty() ? entries.find(key_of(table)) : entries.end();
  return found == entries.end() ? nullptr : &found->second;
}

std::string key_of(const sql::TableName& table) {
  return lower(table.text());
}

std::string own_schema(const TrinoOptions& options, const std::string& catalog) {
  return quote_name(catalog.empty() ? options.catalog : catalog) + "." + quote_name(options.prefix + "granary_store");
}

std::string own_table(const TrinoOptions& options, const std::string& name, const std::string& catalog) {
  return own_schema(options, catalog) + "." + quote_name(name);
}

int64_t seconds_now() {
  return std::chrono::floor<std::chrono::seconds>(wall_clock()).time_since_epoch().count();
}

Catalog read_catalog(Client& client, const TrinoOptions& options) {
  Catalog catalog;
  try {
    Rows rows = client.read("SELECT number, entry, value FROM " + own_table(options, log_table));
    std::ranges::stable_sort(rows, {}, [](const Row& row) { return to_integer(row.at(0)); });
    take_mark(catalog, rows, options);
    for (const Row& row : rows) {
      const std::string key = row[1].value_or("");
      if (key.empty() || to_integer(row[0]) > catalog.number) continue;
      if (row[2]) {
        catalog.entries[key] = entry_of(Json::parse(*row[2]));
      } else if (const auto gone = catalog.entries.extract(key)) {
        catalog.dropped.push_back(gone.mapped().name);
      }
    }
  } catch (const StatementError& error) {
    if (!error.is_about_missing_table()) throw;
  } catch (const Json::exception& error) {
    throw failed(fmt("{} is damaged: {}", own_table(options, log_table), error.what()),
                 "roll it back to an earlier snapshot");
  }
  return catalog;
}

void create_log(Client& client, const TrinoOptions& options) {
  std::string views_in = options.catalog;
  try {
    client.run(fmt("CREATE OR REPLACE VIEW {} AS SELECT 1 AS one", own_table(options, "probe")));
    client.run("DROP VIEW " + own_table(options, "probe"));
  } catch (const StatementError& error) {
    // As some kinds of Iceberg catalog do, JDBC among them.
    if (error.name != "NOT_SUPPORTED") throw;
    views_in = options.staging_catalog;
  }
  client.run(fmt("CREATE SCHEMA IF NOT EXISTS {}", own_schema(options, options.staging_catalog)));
  client.run(
      fmt("CREATE TABLE {} (number, entry, value) AS VALUES {}", own_table(options, log_table), mark_of(0, views_in)));
}

bool write_log(Client& client, const TrinoOptions& options, const Catalog& before, const Catalog& next,
               const std::string& condition) {
  constexpr size_t longest = 500'000;  // half of what Trino takes by default
  Names rows;
  for (const auto& [key, entry] : before.entries) {
    if (!next.entries.contains(key)) rows.push_back(log_row(next.number, key, std::nullopt));
  }
  for (const auto& [key, entry] : next.entries) {
    const auto old = before.entries.find(key);
    if (old == before.entries.end() || old->second != entry) rows.push_back(log_row(next.number, key, to_json(entry)));
  }
  rows.push_back(mark_of(next.number, next.views_in));
  std::string values;
  for (const std::string& row : rows) {
    values += (values.empty() ? "" : ", ") + row;
    if (values.size() < longest && &row != &rows.back()) continue;
    if (client.run(fmt("INSERT INTO {} SELECT * FROM (VALUES {}) WHERE {}", own_table(options, log_table),
                       std::exchange(values, ""), condition),
                   {options.catalog + ".collect_extended_statistics_on_write=false"}) == 0)
      return false;
  }
  return true;
}

std::string published_number(const TrinoOptions& options) {
  return fmt("SELECT max(number) AS number FROM {} WHERE entry = ''", own_table(options, log_table));
}

std::string select_of(const Catalog& catalog, const Entry& entry,
                      const std::function<std::string(const Entry&)>& rows_of) {
  if (entry.select.empty()) return rows_of(entry);
  Names inputs;
  for (const std::string& key : entry.inputs) {
    const auto input = catalog.entries.find(key);
    if (input == catalog.entries.end()) return no_rows_of(entry.columns);
    inputs.push_back(fmt("{} AS ({})", quote_name(key), select_of(catalog, input->second, rows_of)));
  }
  return inputs.empty() ? entry.select : fmt("WITH {}\n{}", join(inputs), entry.select);
}

std::string select_list(const sql::Columns& columns, const std::string& alias) {
  Names items;
  for (const sql::Column& column : columns) {
    const std::string stored = sql::trino::storable_name(column.name);
    items.push_back(alias + quote_name(stored) + (stored == column.name ? "" : " AS " + quote_name(column.name)));
  }
  return join(items);
}

std::string no_rows_of(const sql::Columns& columns) {
  Names items;
  for (const auto& [name, type] : columns)
    items.push_back(sql::trino::cast_to("NULL", sql::trino::supported(type)) + " AS " + quote_name(name));
  return fmt("SELECT {} WHERE false", join(items));
}

}  // namespace granary::engine::trino
