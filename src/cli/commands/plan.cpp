#include "cli/commands/commands.hpp"
#include "cli/session.hpp"

namespace granary::cli {
namespace {

int plan(const Arguments& arguments) {
  Session session(arguments);
  project::require_variables(session.project());
  Table table{{text_column("name"), text_column("action"), text_column("reason")}};
  for (const warehouse::PlannedStep& step : warehouse::plan(session.context(), arguments.all("--select"))) {
    table.rows.push_back({step.name, step.action, null_if_empty(step.reason)});
  }
  session.print_result("steps", table);
  return 0;
}

}  // namespace

Command plan_command() {
  return {"plan",
          "Show what the next run would do and why, writing nothing",
          with_output_parameters({select_parameter()}),
          {"granary plan", "granary plan --select dim_customer"},
          plan};
}

}  // namespace granary::cli
