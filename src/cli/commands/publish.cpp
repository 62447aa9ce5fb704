#include "cli/commands/commands.hpp"
#include "cli/invocation.hpp"

namespace granary::cli {
namespace {

int run_publish(const Arguments& arguments) {
  Invocation invocation(arguments);
  return invocation.report(operations::publish_alone(invocation.context(), arguments.all("--select")));
}

}  // namespace

Command publish_command() {
  return {"publish",
          "Send the last load to the entries of `publish`, loading nothing",
          with_output_parameters({{"--select", Arity::Many, "Only these entries", "NAME"}}),
          {"granary publish", "granary publish --json"},
          run_publish};
}

}  // namespace granary::cli
