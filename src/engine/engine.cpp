#include "engine/engine.hpp"

namespace granary::engine {

int64_t to_integer(const Cell& cell) {
  return cell ? std::stoll(*cell) : 0;
}

Scratch Engine::stash(std::string_view purpose, const sql::Rel& rows) {
  const sql::TableName table = scratch_name(purpose);
  const int64_t written = execute(sql::CreateTable{table, rows});
  sql::RelNode scan = *sql::scan(table, rows.columns());
  scan.known_rows = written;
  return {sql::make(std::move(scan)), written};
}

int64_t Engine::count(const sql::Rel& rows) {
  return to_integer(query(rows.group({}, {{"rows", sql::count_rows()}})).at(0).at(0));
}

}  // namespace granary::engine
