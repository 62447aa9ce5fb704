#include "warehouse/backup.hpp"

#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/session.hpp"

namespace granary::cli {
namespace {

int backup(const Arguments& arguments) {
  const Session session(arguments);
  const std::string file = arguments.get("FILE");
  warehouse::back_up(session.context(), std::filesystem::current_path() / file, arguments.has("--overwrite"));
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
