#include "publish/audit.hpp"

#include "load/operators/draft.hpp"
#include "project/variables.hpp"
#include "sql/print.hpp"

namespace granary::publish {

void Audit::note_unreadable(const Table& table, const std::string& cause) {
  missing += table.count;
  faults.push_back(fmt("{}: {}", table.name.text(), first_line(cause)));
}

void Audit::note_rows(const Table& table, bool is_missing, int64_t count, const std::string& examples) {
  if (count == 0) return;
  (is_missing ? missing : unexpected) += count;
  faults.push_back(fmt("{} {}: {}", table.name.text(), is_missing ? "lacks" : "should not have", examples));
}

void Audit::compare(engine::Database& database, const Table& table, const std::string& wanted,
                    const std::string& held) {
  sql::Columns columns = database.describe_text(wanted);
  try {
    if (database.describe_text(held) != columns) {
      note_unreadable(table, "its columns were altered");
      return;
    }
    // A file may pack equal neighbours as one value, whatever the signs of their zeros.
    for (sql::Column& column : columns) {
      if (!column.type.holds(sql::Family::Interval)) column.type = {};
    }
    const Names names = sql::names_of(columns);
    const sql::Rel changes = load::difference(columns, sql::opaque(held, names), sql::opaque(wanted, names));
    const sql::Expr sign = sql::col(plan::sign_column);
    const sql::Expr row = sql::cast(sql::call("row", sql::cols(names)), "VARCHAR");
    const sql::Expr examples = sql::aggregate("min", {row, sql::integer(5)});
    const sql::Rel sides =
        changes
            .group({{"is_missing", plan::is_added()}},
                   {{"count", sql::aggregate("sum", {sql::call("abs", {sign})})}, {"some", examples}})
            .with({{"some", sql::call("array_to_string", {sql::col("some"), sql::text("; ")})}});
    for (const engine::Row& side : database.query_text(sql::to_duckdb(sides.sorted({{sql::col("is_missing"), true}}))))
      note_rows(table, side[0] == "true", engine::to_integer(side[1]), side[2].value_or(""));
  } catch (const engine::SqlError& error) {
    note_unreadable(table, error.what());
  }
}

Audit audit(Delivery& delivery) {
  project::refuse_unset(delivery.target.unset_variables);
  try {
    if (delivery.target.type == project::TargetType::Postgres) return audit_postgres(delivery);
    return delivery.target.type == project::TargetType::Parquet ? audit_parquet(delivery) : audit_duckdb(delivery);
  } catch (const std::filesystem::filesystem_error& error) {
    throw failed(fmt("can't use {}: {}", error.path1().string(), error.code().message()));
  }
}

}  // namespace granary::publish
