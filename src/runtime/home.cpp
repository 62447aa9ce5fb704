#include "runtime/home.hpp"

#include <algorithm>
#include <fstream>

#include "format/tables.hpp"

namespace granary::runtime {

namespace fs = std::filesystem;
using format::home_table;

fs::path notice_of_move(const fs::path& file) {
  return file.string() + ".moved";
}

std::optional<Place> stored_home(engine::Engine& engine, const std::vector<sql::TableName>& tables) {
  if (!std::ranges::contains(tables, home_table.name)) return std::nullopt;
  const engine::Row row = engine.query(home_table.rows()).at(0);
  return Place{*row[0], *row[1]};
}

sql::Statements save_home(const Place& home, const std::string& catalog) {
  const sql::TableName table{home_table.name.schema, home_table.name.name, catalog};
  const sql::Rel row = home_table.values({{sql::text(home.id), sql::text(home.path)}});
  return {sql::Drop{table}, sql::CreateTable{table, row}};
}

void vacate(const fs::path& file, const Place& new_home) {
  const fs::path notice = notice_of_move(weakly_canonical(file));
  if (std::ofstream(notice) << "This warehouse has moved to " << new_home.path << '\n' << std::flush) return;
  throw failed(fmt("the warehouse has moved, but {} can't be written", notice.string()),
               fmt("run nothing more on {}: it would follow the same replication slots", file.string()));
}

}  // namespace granary::runtime
