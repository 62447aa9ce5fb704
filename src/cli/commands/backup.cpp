#include "operations/backup.hpp"

#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/invocation.hpp"
#include "project/read_warehouse.hpp"

namespace granary::cli {
namespace {

// The time to take a backup is when something is wrong.
project::Project project_or_its_warehouse(const std::filesystem::path& folder) {
  try {
    return project::read_project(folder);
  } catch (const Error&) {
    return project::read_warehouse_alone(folder);
  }
}

int backup(const Arguments& arguments) {
  const project::Project project = project_or_its_warehouse(arguments.get("--project", "."));
  Progress progress;
  const std::string file = arguments.get("FILE");
  operations::back_up({project, clock_of(arguments), progress}, std::filesystem::current_path() / file,
                      arguments.has("--overwrite"));
  print_line(fmt("Backed up the warehouse to {}.", printable(file)));
  return 0;
}

}  // namespace

Command backup_command() {
  return {"backup",
          "Copy the warehouse, as it is at one moment, to a file",
          {{"FILE", Arity::Required, "The copy, which is itself a warehouse"},
           {"--overwrite", Arity::Flag, "Replace FILE, once the new copy is whole"}},
          {"granary backup backups/2024-03-01.duckdb", "granary backup latest.duckdb --overwrite"},
          backup};
}

}  // namespace granary::cli
