#include "warehouse/bindings.hpp"

#include <utility>

#include "compile/stand_in_types.hpp"

namespace granary::warehouse {
Bindings::Bindings(Warehouse& warehouse)
    : Bindings(warehouse.database(), warehouse.graph(), warehouse.clock_at(warehouse.context().clock),
               [&warehouse](const sql::TableName& table) { return expected_shape(warehouse, table); }) {}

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

const compile::BoundModel& Bindings::of(const compile::Node& node) {
  try {
    return bind(node);
  } catch (const Error& error) {
    const auto error_of = [&](const compile::TableShapes& sources) { return error_under(sources, node); };
    auto typed = compile::with_stand_in_types(graph_, sources_, error.what(), error_of);
    if (!typed) throw;
    sources_ = std::move(*typed);
    outdated_.push_back(std::exchange(bound_, {}));
    for (const auto& [name, model] : outdated_.back()) bind(*model.node);
    return bind(node);
  }
}

const compile::BoundModel* Bindings::find(const compile::Node& node) {
  try {
    return &of(node);
  } catch (const Error&) {
    return nullptr;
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
  for (const compile::Node* node : warehouse.graph().order()) bindings.find(*node);
  std::erase_if(untyped, [&](const sql::TableName& table) {
    return bindings.shape_of(table).columns == store.status(table).columns;
  });
  for (const sql::TableName& table : untyped) store.assume_types(table, bindings.shape_of(table).columns);
  return !untyped.empty();
}

}  // namespace granary::warehouse
