#include "plan/bind/corrections.hpp"

#include <algorithm>

#include "plan/bind/functions.hpp"
#include "plan/bind/syntax_tree.hpp"
#include "sql/exact.hpp"

namespace granary::plan {
namespace {

bool may_follow_order(const Node& node) {
  Json statement = node.query.tree->statement;
  bool found = false;
  for_each_object(statement, [&](const Json& part) {
    const std::string name = lower(text_at(part, "function_name"));
    found = found || is_order_sensitive(name) || name.starts_with("json_group_") || name.starts_with("approx_") ||
            name == "reservoir_quantile" || text_at(part, "class") == "WINDOW" || text_at(part, "ref_type") == "ASOF" ||
            text_at(part, "type").starts_with("LIMIT_") || !part.value("distinct_on_targets", Json()).empty();
  });
  return found;
}

}  // namespace

std::string why_corrected(const Graph& graph, const Node& node,
                          const std::function<sql::Columns(const sql::TableName&)>& stored_columns) {
  if (!node.query.tree) return {};
  if (graph.project().timezone.value != "UTC") return "its days and hours are now those of the project's time zone";
  TableNames tables = node.feeds;
  tables.push_back(node.name());
  for (const sql::TableName& table : tables) {
    if (std::ranges::any_of(stored_columns(table), sql::is_loose, &sql::Column::type))
      return "changes between equal intervals, or between zeros, are now seen";
  }
  // A history is drawn through the ODS.
  std::vector<const Node*> queries{&node};
  for (size_t i = 0; i < queries.size(); ++i) {
    if (may_follow_order(*queries[i])) return "its result no longer depends on the order of rows";
    for (const sql::TableName& table : node.model->draws_history() ? queries[i]->reads : TableNames{}) {
      const Node* under = graph.find(table);
      if (under != nullptr && !std::ranges::contains(queries, under)) queries.push_back(under);
    }
  }
  return {};
}

}  // namespace granary::plan
