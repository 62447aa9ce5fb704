#include "analysis/check.hpp"

#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/session.hpp"
#include "project/variables.hpp"

namespace granary::cli {
namespace {

int check(const Arguments& arguments) {
  const Session session(arguments);
  project::require_variables(session.project());
  for (const project::Target& target : session.project().targets) project::refuse_unset(target.unset_variables);
  analysis::check(session.context());
  warehouse::check(session.context());
  int64_t tables = 0;
  for (const project::Source& source : session.project().sources) tables += std::ssize(source.tables);
  print_line(fmt("The project is valid: {} and {}.", counted(tables, "source table"),
                 counted(std::ssize(session.project().models), "model")));
  return 0;
}

}  // namespace

Command check_command() {
  return {"check", "Validate the project, writing nothing", {}, {"granary check --project shop"}, check};
}

}  // namespace granary::cli
