#include "base/json.hpp"
#include "cli/commands/commands.hpp"
#include "cli/console.hpp"
#include "cli/session.hpp"

namespace granary::cli {
namespace {

std::string input_json(const warehouse::InputExplanation& input) {
  json::Members updates;
  for (const auto& [column, effect] : input.on_update) updates.emplace_back(column, json::string(effect));
  return json::object({{"table", json::string(input.table)},
                       {"alias", json::string(input.alias)},
                       {"insert", json::string(input.on_insert)},
                       {"delete", json::string(input.on_delete)},
                       {"update", json::object(updates)}});
}

std::string explanation_json(const warehouse::Explanation& explanation) {
  Names inputs;
  for (const warehouse::InputExplanation& input : explanation.inputs) inputs.push_back(input_json(input));
  return json::object({{"name", json::string(explanation.name)},
                       {"strategy", json::string(explanation.strategy)},
                       {"reason", json::string(explanation.reason)},
                       {"inputs", json::array(inputs)},
                       {"sql", json::string(explanation.sql)}});
}

Table change_table(const warehouse::Explanation& explanation) {
  Table table{{text_column("input"), text_column("alias"), text_column("change"), text_column("effect")}};
  for (const warehouse::InputExplanation& input : explanation.inputs) {
    table.rows.push_back({input.table, input.alias, "insert", input.on_insert});
    table.rows.push_back({input.table, input.alias, "delete", input.on_delete});
    for (const auto& [column, effect] : input.on_update) {
      table.rows.push_back({input.table, input.alias, "update " + column, effect});
    }
  }
  return table;
}

int explain(const Arguments& arguments) {
  const Session session(arguments);
  const warehouse::Explanation explanation = warehouse::explain(session.context(), arguments.get("NAME"));
  if (session.format() == Format::Json) {
    print_line(explanation_json(explanation));
  } else if (session.format() == Format::Csv) {
    print_table(change_table(explanation), Format::Csv);
  } else {
    print_line(printable(fmt("{}: {}\n{}", explanation.name, explanation.strategy, explanation.reason), "\n"));
    if (!explanation.inputs.empty()) {
      print_line("");
      print_table(change_table(explanation), Format::Table);
    }
    if (!explanation.sql.empty()) print_line("\n" + printable(trim(explanation.sql), "\n\t"));
  }
  return 0;
}

}  // namespace

Command explain_command() {
  return {"explain",
          "Show how a table is loaded and why, with the SQL",
          with_output_parameters({{"NAME", Arity::Required, "The table"}}),
          {"granary explain dim_customer", "granary explain mart.revenue_by_city --json"},
          explain};
}

}  // namespace granary::cli
