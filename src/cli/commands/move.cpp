#include "operations/move.hpp"

#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/invocation.hpp"

namespace granary::cli {
namespace {

int move(const Arguments& arguments) {
  const Invocation invocation(arguments);
  const project::Project& project = invocation.context().project;
  const std::filesystem::path file =
      arguments.has("--from") ? std::filesystem::current_path() / arguments.get("--from") : project.warehouse;
  const operations::Moved moved = operations::move_to_cluster(invocation.context(), file);
  print_line(fmt("Moved {} in {} to {}. {} is as it was, and is now a detached copy.", counted(moved.rows, "row"),
                 counted(moved.tables, "table"), runtime::storage_of(project)->place().path,
                 printable(file.filename().string())));
  return 0;
}

}  // namespace

Command move_command() {
  return {"move",
          "Carry a DuckDB warehouse, with its history, positions and keys, to Trino",
          {{"--from", Arity::Optional, "The DuckDB file; by default the project's warehouse.duckdb", "FILE"}},
          {"granary move", "granary move --from old/warehouse.duckdb"},
          move};
}

}  // namespace granary::cli
