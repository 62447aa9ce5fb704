#include "cli/commands/commands.hpp"
#include "cli/session.hpp"

namespace granary::cli {
namespace {

int query(const Arguments& arguments) {
  const Session session(arguments);
  session.print_rows(
      [&](const warehouse::RowSink& sink) { warehouse::query(session.context(), arguments.get("SQL"), sink); });
  return 0;
}

}  // namespace

Command query_command() {
  return {"query",
          "Run one read-only SELECT on the warehouse",
          with_output_parameters({{"SQL", Arity::Required, "The query, in quotes"}}),
          {R"(granary query "select * from dw.dim_customer where is_current")",
           R"(granary query "from mart.revenue_by_city" --format csv > revenue.csv)"},
          query};
}

}  // namespace granary::cli
