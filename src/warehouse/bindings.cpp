#include "warehouse/bindings.hpp"

#include <algorithm>

#include "compile/mentions.hpp"
#include "compile/routes.hpp"

namespace granary::warehouse {
namespace {

std::optional<size_t> columns_read(Bindings& bindings, const compile::Node& node) {
  try {
    size_t count = 0;
    for (const compile::Route& route : compile::routes(bindings.of(node).rows)) count += route.columns.size();
    return count;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

const compile::BoundModel& Bindings::of(const compile::Node& node) {
  if (!bound_.contains(node.name())) {
    const auto shapes = [&](const sql::TableName& table) { return shape_of(table); };
    bound_.emplace(node.name(), compile::bind_model(syntax_, graph_, node, shapes, clock_));
  }
  return bound_.at(node.name());
}

compile::TableShape Bindings::shape_of(const sql::TableName& table) {
  if (const compile::Node* node = graph_.find(table)) return {of(*node).layout.columns, of(*node).layout.key};
  if (!sources_.contains(table)) sources_.emplace(table, source_shape_(table));
  return sources_.at(table);
}

compile::TableShape expected_shape(Warehouse& warehouse, const sql::TableName& table) {
  const psa::TableStatus status = warehouse.store().status(table);
  try {
    return {warehouse.store().preview(table), status.unique};
  } catch (const Error& error) {
    if (error.failure() == Failure::Invalid) throw;
    if (!status.collected) throw failed(fmt("the columns of {} aren't known: {}", table.text(), error.what()));
    return {status.columns, status.unique};
  }
}

std::optional<std::string> model_naming(engine::Syntax& syntax, const compile::Graph& graph,
                                        const compile::TableShapes& sources, const sql::TableName& table,
                                        const std::string& column) {
  const auto shapes = [&](bool is_renamed) {
    return [&, is_renamed](const sql::TableName& source) {
      if (!sources.contains(source)) throw failed(source.text() + " has not been collected");
      compile::TableShape shape{sources.at(source).columns};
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
  for (const compile::Node* node : graph.order()) {
    if (std::ranges::none_of(node->reads, [&](const sql::TableName& input) { return reached.contains(input); }))
      continue;
    const std::optional<size_t> read = columns_read(as_it_is, *node);
    if (!read && compile::mentions(node->query, table, column)) return node->name().text();
    if (!read) continue;
    if (columns_read(renamed, *node) != read) return node->name().text();
    if (renamed.of(*node).layout.columns != as_it_is.of(*node).layout.columns) reached.insert(node->name());
  }
  return std::nullopt;
}

}  // namespace granary::warehouse
