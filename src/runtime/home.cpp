#include "runtime/home.hpp"

#include <algorithm>
#include <fstream>

#include "base/file_stamp.hpp"
#include "format/tables.hpp"
#include "runtime/runtime.hpp"

namespace granary::runtime {
namespace {

namespace fs = std::filesystem;
using format::home_table;

fs::path notice_of_move(const fs::path& file) {
  return file.string() + ".moved";
}

}  // namespace

Place present_place(const project::Project& project) {
  if (const auto& cluster = project.cluster)
    return {digest(fmt("{}\n{}\n{}", cluster->catalog, cluster->prefix, cluster->landing)), place_of(project)};
  // The file itself is replaced by a restore. Devices' numbers and machines' names change as containers start.
  const fs::path file = weakly_canonical(project.warehouse);
  const std::string folder = digest(fmt("{} {}", inode_of(file.parent_path()), exists(notice_of_move(file))));
  return {folder / file.filename(), place_of(project)};
}

bool is_at_home(const project::Project& project, const Place& home) {
  const fs::path here = present_place(project).id;
  const fs::path there = home.id;
  if (here == there || project.cluster) return here == there;
  // The file has been renamed, and is not a copy beside the original.
  return here.parent_path() == there.parent_path() &&
         !exists(weakly_canonical(project.warehouse).replace_filename(there.filename()));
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
