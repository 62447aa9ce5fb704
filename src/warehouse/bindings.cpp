#include "warehouse/bindings.hpp"

#include <algorithm>
#include <utility>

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

const compile::BoundModel& Bindings::bind(const compile::Node& node) {
  if (!bound_.contains(node.name())) {
    const auto shapes = [&](const sql::TableName& table) { return bind_shape(table); };
    bound_.emplace(node.name(), compile::bind_model(syntax_, graph_, node, shapes, clock_));
  }
  return bound_.at(node.name());
}

// Of this model, or else of one that is bound already.
std::optional<std::string> Bindings::error_under(const compile::TableShapes& sources, const compile::Node& node) const {
  Bindings trial(syntax_, graph_, clock_, source_shape_);
  trial.sources_ = sources;
  try {
    trial.bind(node);
    for (const auto& [name, model] : bound_) trial.bind(*model.node);
    return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
}

// A search in depth, which follows any type that makes a difference to the error.
bool Bindings::find_types(const compile::Node& node, const std::string& error, compile::TableShapes& sources,
                          int& tries) const {
  for (auto& [table, shape] : sources) {
    for (sql::Column& column : shape.columns) {
      const auto names_it = [&](const compile::Node* each) {
        return lower(each->query.text.value).contains(lower(column.name));
      };
      if (!contains(shape.untyped, column.name) || std::ranges::none_of(graph_.order(), names_it)) continue;
      const std::string was = column.type;
      std::erase(shape.untyped, column.name);
      for (const char* type : {"BIGINT", "DATE", "TIMESTAMP", "BOOLEAN", "VARCHAR"}) {
        if (type == was || --tries < 0) continue;
        column.type = type;
        const std::optional<std::string> now = error_under(sources, node);
        if (now == error) break;
        if (!now || find_types(node, *now, sources, tries)) return true;
      }
      column.type = was;
      shape.untyped.push_back(column.name);
    }
  }
  return false;
}

const compile::BoundModel& Bindings::of(const compile::Node& node) {
  constexpr int most_tries = 300;
  try {
    return bind(node);
  } catch (const Error& error) {
    compile::TableShapes sources = sources_;
    int tries = most_tries;
    if (!find_types(node, error.what(), sources, tries)) throw;
    sources_ = std::move(sources);
    outdated_.push_back(std::exchange(bound_, {}));
    for (const auto& [name, model] : outdated_.back()) bind(*model.node);
    return bind(node);
  }
}

compile::TableShape Bindings::shape_of(const sql::TableName& table) {
  if (const compile::Node* node = graph_.find(table)) of(*node);
  return bind_shape(table);
}

compile::TableShape Bindings::bind_shape(const sql::TableName& table) {
  if (const compile::Node* node = graph_.find(table)) return {bind(*node).layout.columns, bind(*node).layout.key};
  if (!sources_.contains(table)) sources_.emplace(table, source_shape_(table));
  return sources_.at(table);
}

compile::TableShape expected_shape(Warehouse& warehouse, const sql::TableName& table) {
  const psa::TableStatus status = warehouse.store().status(table);
  try {
    return warehouse.store().preview(table);
  } catch (const Error& error) {
    if (error.failure() == Failure::Invalid) throw;
    if (!status.collected) throw failed(fmt("the columns of {} aren't known: {}", table.text(), error.what()));
    return {status.columns, status.unique, status.untyped};
  }
}

bool assume_types(Warehouse& warehouse, const compile::Clock& clock) {
  psa::Store& store = warehouse.store();
  compile::TableNames untyped = warehouse.graph().sources();
  std::erase_if(untyped, [&](const sql::TableName& table) { return store.status(table).untyped.empty(); });
  if (untyped.empty()) return false;
  Bindings bindings(warehouse.database(), warehouse.graph(), clock, [&](const sql::TableName& table) {
    const psa::TableStatus status = store.status(table);
    if (!status.collected) throw failed(table.text() + " has not been collected");
    return compile::TableShape{status.columns, status.unique, status.untyped};
  });
  for (const compile::Node* node : warehouse.graph().order()) columns_read(bindings, *node);
  std::erase_if(untyped, [&](const sql::TableName& table) {
    return bindings.shape_of(table).columns == store.status(table).columns;
  });
  for (const sql::TableName& table : untyped) store.assume_types(table, bindings.shape_of(table).columns);
  return !untyped.empty();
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
