#include "plan/model_naming.hpp"

#include <algorithm>

#include "plan/bind/mentions.hpp"
#include "plan/bindings.hpp"
#include "plan/derive/routes.hpp"

namespace granary::plan {
namespace {

std::optional<size_t> columns_read(Bindings& bindings, const Node& node) {
  const BoundModel* model = bindings.find(node);
  if (model == nullptr) return std::nullopt;
  size_t count = 0;
  for (const Route& route : routes(model->rows)) count += route.columns.size();
  return count;
}

}  // namespace

std::optional<std::string> model_naming(engine::Syntax& syntax, const Graph& graph, const TableShapes& sources,
                                        const sql::TableName& table, const std::string& column) {
  const auto shapes = [&](bool is_renamed) {
    return [&, is_renamed](const sql::TableName& source) {
      if (!sources.contains(source)) throw failed(source.text() + " has not been collected");
      TableShape shape{sources.at(source).columns};
      for (sql::Column& each : shape.columns) {
        if (is_renamed && source == table && same_name(each.name, column)) each.name = "_vanished";
      }
      return shape;
    };
  };
  Bindings as_it_is(syntax, graph, {}, shapes(false));
  Bindings renamed(syntax, graph, {}, shapes(true));
  // A `*` doesn't name the column, but hands it on to models that may.
  std::set<sql::TableName> reached{table};
  for (const Node* node : graph.order()) {
    if (std::ranges::none_of(node->reads, [&](const sql::TableName& input) { return reached.contains(input); }))
      continue;
    const std::optional<size_t> read = columns_read(as_it_is, *node);
    if (!read && mentions(node->query, table, column)) return node->name().text();
    if (!read) continue;
    if (columns_read(renamed, *node) != read) return node->name().text();
    if (renamed.of(*node).layout.columns != as_it_is.of(*node).layout.columns) reached.insert(node->name());
  }
  return std::nullopt;
}

}  // namespace granary::plan
