#include "publish/postgres_watch.hpp"

#include <algorithm>

#include "publish/postgres_table.hpp"

namespace granary::publish {
namespace {

constexpr std::string_view trigger = "granary_watch";

// They go through the text of a statement.
constexpr size_t most_keys = 10'000;

// Whether PostgreSQL's JSON spells its values as the warehouse reads them.
bool comes_back(const std::string& type) {
  return !type.ends_with(']') &&
         (type.ends_with("INT") || type.ends_with("INTEGER") || type.starts_with("DECIMAL(") ||
          contains({"VARCHAR", "BOOLEAN", "UUID", "DATE", "TIME", "TIMESTAMP", "DOUBLE"}, type));
}

}  // namespace

std::string PostgresWatch::stamp_of_c() {
  return fmt(
      "c.oid || '/' || c.relfilenode || '/' || md5(concat_ws('/', "
      "(SELECT string_agg(attnum || ' ' || attname, ',' ORDER BY attnum) FROM pg_attribute "
      "WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped), "
      "(SELECT g.xmin || ' ' || p.xmin FROM pg_trigger g JOIN pg_proc p ON p.oid = g.tgfoid "
      "WHERE g.tgrelid = c.oid AND g.tgname = '{}'), "
      "(SELECT w.oid FROM pg_class w WHERE w.relname = '{}' AND w.relnamespace = c.relnamespace)))",
      trigger, writes_name);
}

PostgresWatch::PostgresWatch(clients::postgres::Connection& connection, std::string schema)
    : connection_(connection), schema_(std::move(schema)), log_(schema_ + "." + writes_name) {
  connection_.run("SET granary.publishing = 'on'");
}

void PostgresWatch::create(const std::string& comment) {
  connection_.run(
      fmt("CREATE TABLE {0} (relation oid, sign integer, content jsonb); ALTER TABLE {0} REPLICA IDENTITY FULL; "
          "COMMENT ON TABLE {0} IS {1}",
          log_, connection_.quote(comment)));
}

Names PostgresWatch::written() {
  Names ids;
  for (const Names& row : connection_.run(
           fmt("SELECT DISTINCT relation, c.oid FROM {} w LEFT JOIN pg_class c ON c.oid = w.relation", log_))) {
    if (row[1].empty()) connection_.run(fmt("DELETE FROM {} WHERE relation = {}", log_, row[0]));  // of a dropped table
    ids.push_back(row[0]);
  }
  return ids;
}

void PostgresWatch::watch(const std::string& name) {
  const std::string table = schema_ + "." + postgres_name(name);
  const clients::postgres::Rows found =
      connection_.run(fmt("SELECT tgenabled FROM pg_trigger WHERE tgrelid = {}::regclass AND tgname = '{}'",
                          connection_.quote(table), trigger));
  if (connection_.run(fmt("SELECT to_regprocedure({})", connection_.quote(log_ + "()"))).at(0).at(0).empty()) {
    const std::string body =
        fmt("BEGIN IF TG_OP <> 'INSERT' THEN INSERT INTO {0} VALUES (TG_RELID, -1, to_jsonb(OLD)); END IF; "
            "IF TG_OP <> 'DELETE' THEN INSERT INTO {0} VALUES (TG_RELID, 1, to_jsonb(NEW)); END IF; RETURN NULL; END",
            log_);
    // With its owner's rights, since a writer has none on the log.
    connection_.run(
        fmt("CREATE FUNCTION {}() RETURNS trigger LANGUAGE plpgsql SECURITY DEFINER "
            "SET search_path = pg_catalog, pg_temp SET extra_float_digits = 3 AS {}",
            log_, connection_.quote(body)));
  }
  if (found.empty()) {
    connection_.run(
        fmt("CREATE TRIGGER {} AFTER INSERT OR UPDATE OR DELETE ON {} FOR EACH ROW "
            "WHEN (current_setting('granary.publishing', true) IS DISTINCT FROM 'on') EXECUTE PROCEDURE {}()",
            trigger, table, log_));
  }
  // Also for sessions that act as a replica.
  if (found.empty() || found[0][0] != "A")
    connection_.run(fmt("ALTER TABLE {} ENABLE ALWAYS TRIGGER {}", table, trigger));
}

Writes PostgresWatch::take(const Table& table, const std::string& id) {
  const Names key = table.identity();
  Names types;
  Names texts;
  for (const std::string& name : key) {
    types.push_back(sql::find_column(table.columns, name)->type);
    texts.push_back(fmt("'=' || (content ->> {})", connection_.quote(name)));  // NULL comes as no text at all
  }
  const clients::postgres::Rows touched =
      connection_.run(fmt("WITH gone AS (DELETE FROM {0} WHERE relation = {1} RETURNING *) "
                          "SELECT {2}, sum(sum(sign)) OVER () FROM gone GROUP BY {2} LIMIT {3}",
                          log_, id, join(texts), most_keys + 1));
  if (touched.empty() || touched.size() > most_keys || !std::ranges::all_of(types, comes_back)) return {};
  std::vector<sql::Exprs> rows;
  for (const Names& row : touched) {
    sql::Exprs& cells = rows.emplace_back();
    for (size_t i = 0; i < key.size(); ++i)
      cells.push_back(row[i].empty() ? sql::null("VARCHAR") : sql::text(row[i].substr(1)));
  }
  sql::Fields typed;
  for (size_t i = 0; i < key.size(); ++i) typed.push_back({key[i], sql::try_cast(sql::col(key[i]), types[i])});
  return {sql::values(key, rows).project(typed), std::stoll(touched[0].back())};
}

}  // namespace granary::publish
