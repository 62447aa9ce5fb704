#include "analysis/check.hpp"

#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/invocation.hpp"
#include "project/variables.hpp"

namespace granary::cli {
namespace {

int check(const Arguments& arguments) {
  const Invocation invocation(arguments);
  project::require_variables(invocation.project());
  for (const project::Target& target : invocation.project().targets) project::refuse_unset(target.unset_variables);
  analysis::check(invocation.context());
  operations::check(invocation.context());
  int64_t tables = 0;
  for (const project::Source& source : invocation.project().sources) tables += std::ssize(source.tables);
  print_line(fmt("The project is valid: {} and {}.", counted(tables, "source table"),
                 counted(std::ssize(invocation.project().models), "model")));
  return 0;
}

}  // namespace

Command check_command() {
  return {"check", "Validate the project, writing nothing", {}, {"granary check --project shop"}, check};
}

}  // namespace granary::cli
