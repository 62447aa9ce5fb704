#include "engine/engine.hpp"

#include <algorithm>

namespace granary::engine {

int64_t to_integer(const Cell& cell) {
  return cell ? std::stoll(*cell) : 0;
}

Scratch scratch_of(const sql::TableName& table, const Names& columns, int64_t count, std::shared_ptr<void> storage) {
  sql::RelNode scan = *sql::scan(table, columns);
  scan.known_rows = count;
  scan.storage = std::move(storage);
  return {sql::make(std::move(scan)), count};
}

Scratch Engine::stash(std::string_view purpose, const sql::Rel& rows, const sql::Exprs& counted) {
  const sql::TableName table = scratch_name(purpose);
  const int64_t written = execute(sql::CreateTable{table, rows});
  Scratch stored = scratch_of(table, rows.columns(), written, dropper_of(table));
  stored.counts.resize(counted.size());
  if (counted.empty() || written == 0) return stored;
  sql::Fields counts;
  for (const sql::Expr& condition : counted)
    counts.push_back({fmt("count_{}", counts.size()), sql::count_rows(condition)});
  for (const Row& row : query(stored.rows.group({}, counts)))
    std::ranges::transform(row, stored.counts.begin(), to_integer);
  return stored;
}

int64_t Engine::count(const sql::Rel& rows) {
  return to_integer(query(rows.group({}, {{"rows", sql::count_rows()}})).at(0).at(0));
}

}  // namespace granary::engine
