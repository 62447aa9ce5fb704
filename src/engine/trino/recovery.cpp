#include "engine/trino/recovery.hpp"

#include <set>

#include "base/interrupt.hpp"
#include "engine/trino/open_warehouse.hpp"
#include "engine/trino/views.hpp"
#include "sql/print.hpp"
#include "sql/trino/types.hpp"

namespace granary::engine::trino {
namespace {

using sql::trino::quoted_text;

Names tables_in(Client& client, const TrinoOptions& options, const std::string& catalog) {
  Names names;
  for (const Row& row : client.read("SHOW TABLES FROM " + own_schema(options, catalog)))
    names.push_back(row.at(0).value_or(""));
  return names;
}

}  // namespace

void stop_earlier_writers(Client& client, const TrinoOptions& options, const std::string& own_source) {
  // One that is killed in the middle of its commit is listed as failed a moment before that ends.
  const std::string running =
      fmt("SELECT query_id FROM system.runtime.queries WHERE starts_with(source, {}) AND source <> {} AND state <> "
          "'FINISHED' "
          "AND (state <> 'FAILED' OR \"end\" > current_timestamp - INTERVAL '5' SECOND)",
          quoted_text(writers_source(options)), quoted_text(own_source));
  const bool have_ended = wait_until(std::chrono::minutes(1), [&] {
    const Rows found = client.read(running);
    for (const Row& row : found) {
      try {
        client.run(fmt("CALL system.runtime.kill_query({}, 'Its writer has lost the lock')",
                       quoted_text(row.at(0).value_or(""))));
      } catch (const StatementError&) {  // NOLINT(bugprone-empty-catch): it may just have ended
      }
    }
    return found.empty();
  });
  if (!have_ended) {
    throw failed("statements of a run that was cut off are still running on Trino, and can't be ended",
                 "let the warehouse's `user` kill its own queries, or wait for them to end");
  }
}

void undo(Client& client, const TrinoOptions& options, const Names& stored, int64_t published,
          const std::string& fence) {
  constexpr size_t tables_at_once = 20;  // a statement has only so many stages
  const std::string was_added = fmt("{} > {}", added_column, published);
  const std::string was_ended = fmt("{0} > {1} AND {0} < {2}", ended_column, published, never);
  for (const auto some : stored | std::views::chunk(tables_at_once)) {
    Names probes;
    for (const std::string& name : some) {
      for (const std::string& test : {was_added, was_ended})
        probes.push_back(
            fmt("(SELECT '{}', {} FROM {} WHERE {} LIMIT 1)", name, test == was_added, own_table(options, name), test));
    }
    for (const Row& row : client.read(join(probes, "\nUNION ALL\n"))) {
      const std::string table = own_table(options, row.at(0).value_or(""));
      client.run(row.at(1) == "true"
                     ? fmt("DELETE FROM {} WHERE {} AND {}", table, was_added, fence)
                     : fmt("UPDATE {} SET {} = {} WHERE {} AND {}", table, ended_column, never, was_ended, fence));
    }
  }
}

void drop_leftovers(Client& client, const TrinoOptions& options, const Catalog& catalog, bool of_writers) {
  const int64_t long_ago = seconds_now() - std::chrono::seconds(std::chrono::days(1) + options.time_limit).count();
  const auto is_left = [&](const std::string& name) {
    const std::optional<Provenance> made = provenance_of(name);
    const bool is_known = std::ranges::contains(catalog.entries | std::views::values, name, &Entry::stored);
    return made && !is_known && (made->is_by_writer ? of_writers : made->made_at < long_ago);
  };
  // The two catalogs may share a metastore, and then list each other's tables.
  const auto is_landing = [](const std::string& name) { return name.starts_with("landing__"); };
  for (const std::string& name : tables_in(client, options, options.catalog)) {
    if (is_left(name) && !is_landing(name)) client.run("DROP TABLE IF EXISTS " + own_table(options, name));
  }
  for (const std::string& name :
       concat(tables_in(client, options, options.staging_catalog), options.landing->names())) {
    if (is_left(name) && is_landing(name)) drop_landing(client, options, name);
  }
}

void recover(Client& client, const TrinoOptions& options, const Catalog& catalog, const std::string& fence) {
  Names stored;
  for (const auto& [key, entry] : catalog.entries) {
    if (!entry.stored.empty()) stored.push_back(entry.stored);
  }
  undo(client, options, stored, catalog.number, fence);
  client.run(fmt("DELETE FROM {} WHERE number > {} AND {}", own_table(options, log_table), catalog.number, fence));
  Views unknown;
  for (const sql::TableName& table : catalog.dropped) {
    if (!table.name.empty()) unknown[public_name(options, catalog, table)] = "";
  }
  const Views wanted = public_views(options, catalog);
  for (const std::string& schema :
       wanted | std::views::keys | std::views::transform(&sql::TableName::schema) | std::ranges::to<std::set>())
    client.run(fmt("CREATE SCHEMA IF NOT EXISTS {}.{}", sql::quote_name(catalog.views_in), sql::quote_name(schema)));
  change_views(client, unknown, wanted);
  drop_leftovers(client, options, catalog, true);
}

}  // namespace granary::engine::trino
