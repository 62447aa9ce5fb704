#include "compile/workbench.hpp"

namespace granary::compile {

Workbench::~Workbench() {
  try {
    for (const sql::TableName& table : scratch_) engine_.execute(sql::Drop{table});
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): scratch also goes when the warehouse is closed
  }
}

engine::Scratch Workbench::stash(std::string_view purpose, const sql::Rel& rows) {
  engine::Scratch scratch = engine_.stash(purpose, rows);
  scratch_.push_back(scratch.rows->table);
  return scratch;
}

engine::Row Workbench::summary(const sql::Rel& rows, const sql::Exprs& aggregates) {
  sql::Fields fields;
  for (const sql::Expr& value : aggregates) fields.push_back({fresh("summary"), value});
  const engine::Rows result = engine_.query(rows.group({}, fields));
  return result.empty() ? engine::Row(aggregates.size()) : result.front();  // an engine that only records has no rows
}

std::string Workbench::examples(const sql::Rel& rows) {
  constexpr size_t most = 5;
  Names lines;
  for (const engine::Row& row : engine_.query(rows.sorted(sql::ascending(rows.columns()), most + 1))) {
    Names cells;
    for (size_t i = 0; i < rows.columns().size(); ++i)
      cells.push_back(rows.columns()[i] + " = " + row[i].value_or("NULL"));
    lines.push_back(lines.size() == most ? "..." : join(cells));
  }
  return join(lines, "; ");
}

}  // namespace granary::compile
