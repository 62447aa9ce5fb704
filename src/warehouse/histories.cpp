#include "warehouse/histories.hpp"

#include "psa/layout.hpp"
#include "sql/walk.hpp"

namespace granary::warehouse {
namespace {

// A history reads a version's marker of the opening balance only to work out when that version holds from.
sql::Rel without_opening(const sql::Rel& history) {
  sql::RelNode node = *sql::map_children(history, without_opening);
  for (sql::Field& field : node.fields) {
    if (field.name == compile::from_column)
      field.value = sql::substitute(field.value, {{psa::opens_column, sql::boolean(false)}});
  }
  return sql::make(std::move(node));
}

}  // namespace

void settle_openings(const compile::Graph& graph, compile::Inputs& inputs) {
  for (auto& [table, feed] : inputs.feeds) {
    inputs.recorded[table] = without_opening(feed.now);
    if (graph.find_source(table)->changed_at) {
      const sql::Rel changed_keys = feed.changed_keys;
      feed = feed.mapped(without_opening);
      feed.changed_keys = changed_keys;
    } else {
      inputs.undated.push_back(table);
    }
  }
}

}  // namespace granary::warehouse
