#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/invocation.hpp"

namespace granary::cli {
namespace {

// For people the details come apart, as they run over several lines.
Table verdict_table(const std::vector<runtime::Verdict>& verdicts, bool with_detail) {
  Table table{{text_column("name"), text_column("status"), number_column("missing"), number_column("unexpected")}};
  if (with_detail) table.columns.push_back(text_column("detail"));
  for (const runtime::Verdict& verdict : verdicts) {
    table.rows.push_back(
        {verdict.name, verdict.status, std::to_string(verdict.missing), std::to_string(verdict.unexpected)});
    if (with_detail) table.rows.back().push_back(null_if_empty(verdict.detail));
  }
  return table;
}

int verify(const Arguments& arguments) {
  Invocation invocation(arguments);
  const std::vector<runtime::Verdict> verdicts = operations::verify(invocation.context());
  const bool for_people = invocation.format() == Format::Table;
  invocation.print_result("tables", verdict_table(verdicts, !for_people));
  const auto count = [&](std::string_view status) {
    return std::ranges::count(verdicts, status, &runtime::Verdict::status);
  };
  if (for_people) {
    for (const runtime::Verdict& verdict : verdicts) {
      if (!verdict.detail.empty()) print_line(printable(fmt("\n{}: {}", verdict.name, verdict.detail), "\n"));
    }
    print_line(fmt("\nCompared with a rebuild: {} equal, {} different, {} skipped.", count("equal"), count("differs"),
                   count("skipped")));
  }
  if (count("differs") == 0) return 0;
  flush_results();
  const auto is_sound = [&](const runtime::Verdict& verdict) {
    return verdict.status != "differs" ||
           std::ranges::contains(invocation.context().project.targets, verdict.name, &project::Target::step);
  };
  if (std::ranges::all_of(verdicts, is_sound)) {
    throw failed(
        "a target differs from the warehouse",
        "`granary publish` mends it; if a table still differs then, remove it at the target and publish again");
  }
  throw failed("the warehouse differs from a rebuild", "`granary rebuild` recomputes the models from the history");
}

}  // namespace

Command verify_command() {
  return {"verify",
          "Rebuild to the side, and compare with the warehouse",
          with_output_parameters(),
          {"granary verify", "granary verify --json"},
          verify};
}

}  // namespace granary::cli
