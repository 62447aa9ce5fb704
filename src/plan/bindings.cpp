#include "plan/bindings.hpp"

#include <utility>

#include "plan/bind/stand_in_types.hpp"

namespace granary::plan {

const BoundModel& Bindings::bind(const Node& node) {
  if (!bound_.contains(node.name())) {
    const auto shapes = [&](const sql::TableName& table) { return bind_shape(table); };
    bound_.emplace(node.name(), bind_model(syntax_, graph_, node, shapes, clock_));
  }
  return bound_.at(node.name());
}

// Of this model, or else of one that is bound already.
std::optional<std::string> Bindings::error_under(const TableShapes& sources, const Node& node) const {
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

const BoundModel& Bindings::of(const Node& node) {
  try {
    return bind(node);
  } catch (const Error& error) {
    const auto error_of = [&](const TableShapes& sources) { return error_under(sources, node); };
    auto typed = with_stand_in_types(graph_, sources_, error.what(), error_of);
    if (!typed) throw;
    sources_ = std::move(*typed);
    outdated_.push_back(std::exchange(bound_, {}));
    for (const auto& [name, model] : outdated_.back()) bind(*model.node);
    return bind(node);
  }
}

const BoundModel* Bindings::find(const Node& node) {
  try {
    return &of(node);
  } catch (const Error&) {
    return nullptr;
  }
}

TableShape Bindings::shape_of(const sql::TableName& table) {
  if (const Node* node = graph_.find(table)) of(*node);
  return bind_shape(table);
}

TableShape Bindings::bind_shape(const sql::TableName& table) {
  if (const Node* node = graph_.find(table)) return bind(*node).layout.shape();
  if (!sources_.contains(table)) sources_.emplace(table, source_shape_(table));
  return sources_.at(table);
}

}  // namespace granary::plan
