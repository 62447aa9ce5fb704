#include "sql/trino/script.hpp"

#include "sql/print.hpp"
#include "sql/printer.hpp"

namespace granary::sql::trino {

Printer Script::printer() {
  return {oracle_, [this](const TableName& table) { return Table{to_duckdb(table), tables_[table]}; }};
}

std::string Script::print(const Rel& rel) {
  return printer().select(rel, true).text;
}

std::string Script::change(const TableName& table, const Rel& matches, const Expr& condition,
                           const Fields& assignments) {
  const Match match = printer().match(spellings_of("target", tables_[table]), matches, condition, assignments);
  Names settings;
  for (size_t i = 0; i < assignments.size(); ++i)
    settings.push_back(quote_name(assignments[i].name) + " = " + match.values[i]);
  return fmt("MERGE INTO {} target\nUSING {} source\nON {}\nWHEN MATCHED THEN {}", to_duckdb(table),
             nested(matches ? match.source : "SELECT 1 AS one"), match.condition,
             settings.empty() ? "DELETE" : "UPDATE SET " + join(settings));
}

std::string Script::print(const Statement& statement) {
  if (const auto* creation = std::get_if<CreateTable>(&statement)) {
    const Select select = printer().select(creation->rows);
    declare(creation->table, select.columns);
    return fmt("CREATE TABLE {} AS\n{}", to_duckdb(creation->table), select.text);
  }
  if (const auto* insert = std::get_if<Insert>(&statement))
    return fmt("INSERT INTO {}\n{}", to_duckdb(insert->table),
               printer().select_as(insert->rows, tables_[insert->table]).text);
  if (const auto* removal = std::get_if<Delete>(&statement))
    return change(removal->table, removal->matches, removal->condition, {});
  if (const auto* update = std::get_if<Update>(&statement))
    return change(update->table, update->matches, update->condition, update->assignments);
  if (const auto* rename = std::get_if<Rename>(&statement))
    declare({rename->table.schema, rename->new_name}, tables_[rename->table]);
  return to_duckdb(statement);  // the rest are written alike
}

}  // namespace granary::sql::trino
