#include "cli/commands/commands.hpp"
#include "cli/invocation.hpp"

namespace granary::cli {
namespace {

std::vector<Parameter> parameters() {
  return with_output_parameters({{"TABLE", Arity::Many, "Only these source tables"}});
}

int list(const Arguments& arguments) {
  const Invocation invocation(arguments);
  invocation.print_rows([&](const operations::RowSink& sink) {
    operations::list_quarantine(invocation.context(), arguments.all("TABLE"), sink);
  });
  return 0;
}

int retry(const Arguments& arguments) {
  Invocation invocation(arguments);
  return invocation.report(operations::retry_quarantine(invocation.context(), arguments.all("TABLE")));
}

}  // namespace

Command quarantine_command() {
  return {"quarantine",
          "List the rows that were set aside, and why",
          parameters(),
          {"granary quarantine", "granary quarantine pos.sales --format csv", "granary quarantine retry"},
          list};
}

Command quarantine_retry_command() {
  return {"quarantine retry",
          "Read unparsed rows again under today's settings, and load",
          parameters(),
          {"granary quarantine retry", "granary quarantine retry pos.sales"},
          retry};
}

}  // namespace granary::cli
