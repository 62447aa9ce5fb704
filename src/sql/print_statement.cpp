#include "sql/print.hpp"
#include "sql/printer.hpp"

namespace granary::sql {
namespace {

// What DELETE and UPDATE share: the other relation, and the condition over both.
class Matched {
 public:
  explicit Matched(const Rel& matches) {
    if (matches) block_ = printer_.table_reference(matches, {});
  }

  std::string expression(const Expr& expr) {
    return printer_.expression(expr, {.columns = &block_.select, .otherwise = "_target."});
  }

  std::string clauses(std::string_view keyword, const Expr& condition) {
    return (block_.from.empty() ? "" : fmt("\n{} {}", keyword, block_.from)) +
           (condition ? "\nWHERE " + expression(condition) : "");
  }

 private:
  Printer printer_;
  Printer::Block block_;
};

std::string print(const CreateSchema& statement) {
  return "CREATE SCHEMA IF NOT EXISTS " + quote_name(statement.name);
}

std::string print(const CreateTable& statement) {
  return fmt("CREATE {}TABLE {} AS\n{}", statement.table.catalog == temporary_catalog ? "TEMPORARY " : "",
             to_duckdb(statement.table), to_duckdb(statement.rows));
}

std::string print(const CreateView& statement) {
  return fmt("CREATE OR REPLACE VIEW {} AS\n{}", to_duckdb(statement.view), to_duckdb(statement.rows));
}

std::string print(const Insert& statement) {
  Names columns;
  for (const std::string& column : statement.rows.columns()) columns.push_back(quote_name(column));
  return fmt("INSERT INTO {} ({})\n{}", to_duckdb(statement.table), join(columns), to_duckdb(statement.rows));
}

std::string print(const Delete& statement) {
  return fmt("DELETE FROM {} _target{}", to_duckdb(statement.table),
             Matched(statement.matches).clauses("USING", statement.condition));
}

std::string print(const Update& statement) {
  Matched matched(statement.matches);
  Names assignments;
  for (const Field& field : statement.assignments) {
    assignments.push_back(quote_name(field.name) + " = " + matched.expression(field.value));
  }
  return fmt("UPDATE {} _target SET {}{}", to_duckdb(statement.table), join(assignments),
             matched.clauses("FROM", statement.condition));
}

std::string print(const Drop& statement) {
  return fmt("DROP {} IF EXISTS {}", statement.is_view ? "VIEW" : "TABLE", to_duckdb(statement.table));
}

std::string print(const Rename& statement) {
  return fmt("ALTER TABLE {} RENAME TO {}", to_duckdb(statement.table), quote_name(statement.new_name));
}

std::string print(const AddColumn& statement) {
  return fmt("ALTER TABLE {} ADD COLUMN {} {}", to_duckdb(statement.table), quote_name(statement.column.name),
             statement.column.type);
}

std::string print(const ChangeType& statement) {
  return fmt("ALTER TABLE {} ALTER COLUMN {} TYPE {}{}", to_duckdb(statement.table), quote_name(statement.column.name),
             statement.column.type, statement.conversion ? " USING " + to_duckdb(statement.conversion) : "");
}

}  // namespace

std::string to_duckdb(const TableName& table) {
  std::string text;
  for (const std::string& part : {table.catalog, table.schema}) {
    if (!part.empty()) text += quote_name(part) + ".";
  }
  return text + quote_name(table.name);
}

std::string to_duckdb(const Statement& statement) {
  return std::visit([](const auto& alternative) { return print(alternative); }, statement);
}

}  // namespace granary::sql
