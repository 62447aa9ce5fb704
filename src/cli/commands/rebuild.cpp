#include "base/number.hpp"
#include "cli/commands/commands.hpp"
#include "cli/invocation.hpp"

namespace granary::cli {
namespace {

std::optional<Batch> through_batch(const Arguments& arguments) {
  if (!arguments.has("--through-batch")) return std::nullopt;
  if (!arguments.has("--into")) {
    throw invalid({}, "--through-batch needs --into FILE", "name a new file: the warehouse itself is never set back");
  }
  const std::string digits = arguments.get("--through-batch");
  const auto batch = parse_number<Batch>(digits);
  if (!batch || *batch < 1) {
    throw invalid({}, fmt("--through-batch can't be '{}'", digits), "give a batch's number, as `granary status` shows");
  }
  return batch;
}

int rebuild(const Arguments& arguments) {
  const std::optional<Batch> through = through_batch(arguments);
  if (arguments.has("--into") && arguments.has("--select")) {
    throw invalid({}, "--select does not apply with --into", "remove it: the new file gets every table");
  }
  Invocation invocation(arguments);
  if (arguments.has("--into")) {
    const std::filesystem::path file = std::filesystem::current_path() / arguments.get("--into");
    return invocation.report(operations::rebuild_into(invocation.context(), through, file));
  }
  return invocation.report(
      operations::run(invocation.context(), {.collect = false, .rebuild = true, .select = arguments.all("--select")}));
}

}  // namespace

Command rebuild_command() {
  return {"rebuild",
          "Recompute the models from the collected history",
          with_output_parameters({select_parameter(),
                                  {"--into", Arity::Optional, "Write a new warehouse, and leave this one", "FILE"},
                                  {"--through-batch", Arity::Optional, "Use only what was known then", "N"}}),
          {"granary rebuild", "granary rebuild --through-batch 1 --into first.duckdb"},
          rebuild};
}

}  // namespace granary::cli
