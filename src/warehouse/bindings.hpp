#pragma once

#include <list>

#include "compile/model.hpp"
#include "warehouse/warehouse.hpp"

namespace granary::warehouse {

// Binds models without running any, each over the columns that its inputs will have.
class Bindings {
 public:
  Bindings(engine::Syntax& syntax, const compile::Graph& graph, const compile::Clock& clock,
           compile::ShapeOf source_shape)
      : syntax_(syntax), graph_(graph), clock_(clock), source_shape_(std::move(source_shape)) {}

  // Over the sources' expected_shape(), at the command's clock.
  explicit Bindings(Warehouse& warehouse);

  // Throws as bind_model() does, for the model or an input. Untyped columns of sources take types that suit it.
  const compile::BoundModel& of(const compile::Node& node);
  const compile::BoundModel* find(const compile::Node& node);  // null where of() throws
  compile::TableShape shape_of(const sql::TableName& table);

 private:
  const compile::BoundModel& bind(const compile::Node& node);
  compile::TableShape bind_shape(const sql::TableName& table);
  std::optional<std::string> error_under(const compile::TableShapes& sources, const compile::Node& node) const;

  engine::Syntax& syntax_;
  const compile::Graph& graph_;
  compile::Clock clock_;
  compile::ShapeOf source_shape_;
  compile::TableShapes sources_;
  std::map<sql::TableName, compile::BoundModel> bound_;
  std::list<std::map<sql::TableName, compile::BoundModel>> outdated_;  // callers may still refer to them
};

// A source table as the next collect should leave it or, if its source can't be read, as it was collected. Throws if
// there is neither.
compile::TableShape expected_shape(Warehouse& warehouse, const sql::TableName& table);

// Writes. Gives untyped columns of sources the types that models need of them. False if none needed another.
bool assume_types(Warehouse& warehouse, const compile::Clock& clock);

}  // namespace granary::warehouse
