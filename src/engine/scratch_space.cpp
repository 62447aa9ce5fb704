#include "engine/scratch_space.hpp"

namespace granary::engine {

void ScratchSpace::expect_rows(int64_t count) {
  constexpr int64_t few_rows = 2000;
  is_small_ = count <= few_rows;
}

Scratch ScratchSpace::stash(std::string_view purpose, const sql::Rel& rows, const sql::Exprs& counted) {
  if (!is_small_) return stash_table(purpose, rows, counted);
  Scratch held = engine_.hold(purpose, rows, counted);
  stashed_.push_back(held.rows);
  return held;
}

Scratch ScratchSpace::stash_table(std::string_view purpose, const sql::Rel& rows, const sql::Exprs& counted) {
  Scratch stored = engine_.stash(purpose, rows, counted);
  stashed_.push_back(stored.rows);
  return stored;
}

Row ScratchSpace::summary(const sql::Rel& rows, const sql::Exprs& aggregates) {
  sql::Fields fields;
  for (const sql::Expr& value : aggregates) fields.push_back({fresh("summary"), value});
  const Rows result = engine_.query(rows.group({}, fields));
  return result.empty() ? Row(aggregates.size()) : result.front();  // an engine that only records has no rows
}

std::string ScratchSpace::examples(const sql::Rel& rows) {
  constexpr size_t most = 5;
  Names lines;
  for (const Row& row : engine_.query(rows.sorted(sql::ascending(rows.columns()), most + 1))) {
    Names cells;
    for (size_t i = 0; i < rows.columns().size(); ++i)
      cells.push_back(rows.columns()[i] + " = " + row[i].value_or("NULL"));
    lines.push_back(lines.size() == most ? "..." : join(cells));
  }
  return join(lines, "; ");
}

}  // namespace granary::engine
