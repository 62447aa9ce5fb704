#include <algorithm>

#include "psa/quarantine.hpp"
#include "sql/print.hpp"
#include "warehouse/run.hpp"

// The operations on single source tables.
namespace granary::warehouse {
namespace {

compile::TableNames sources_named(Warehouse& warehouse, const Names& names) {
  if (names.empty()) return warehouse.graph().sources();
  compile::TableNames tables;
  for (const std::string& name : names) {
    const sql::TableName table = warehouse.graph().resolve(name);
    if (warehouse.graph().find(table) != nullptr) {
      throw invalid({}, table.text() + " is a model", "name a source table; `granary rebuild` recomputes models");
    }
    compile::add_once(tables, table);
  }
  return tables;
}

}  // namespace

RunResult retry_quarantine(const Context& context, const Names& tables) {
  require_file(context);
  Warehouse warehouse(context, Access::Write);
  Run phases(warehouse, "quarantine retry", {});
  phases.retry_quarantined(sources_named(warehouse, tables));
  return phases.load(context.clock);
}

void list_quarantine(const Context& context, const Names& tables, const RowSink& sink) {
  Warehouse warehouse(context, Access::Read);
  sql::Rel rows = psa::quarantine_view();
  if (!tables.empty()) {
    sql::Exprs names;
    for (const sql::TableName& table : sources_named(warehouse, tables)) names.push_back(sql::text(table.text()));
    rows = rows.filter(sql::in_list(sql::col("source_table"), names));
  }
  const sql::Expr location = sql::col("location");
  const sql::Expr file = sql::call("regexp_replace", {location, sql::text("[0-9]+$"), sql::text("")});
  rows = rows.sorted(
      {{sql::col("source_table")}, {sql::col("batch")}, {file}, {sql::call("length", {location})}, {location}});
  warehouse.database().stream(sql::to_duckdb(warehouse.database().nearby(rows)), sink.on_columns, sink.on_row, {});
}

std::string reset(const Context& context, const std::string& table) {
  require_file(context);
  Warehouse warehouse(context, Access::Write);
  // Batches that only this table knew of stay given out.
  warehouse.state().load.batch = warehouse.last_batch();
  warehouse.database().commit(warehouse.state().changes());
  const compile::TableNames& declared = warehouse.graph().sources();
  const bool is_declared =
      std::ranges::any_of(declared, [&](const sql::TableName& each) { return same_name(each.text(), table); });
  const size_t dot = table.find('.');
  if (!is_declared && dot != std::string::npos &&
      warehouse.store().reset({table.substr(0, dot), table.substr(dot + 1)}))
    return table;
  const sql::TableName name = sources_named(warehouse, {table}).front();
  warehouse.store().reset(name);
  return name.text();
}

}  // namespace granary::warehouse
