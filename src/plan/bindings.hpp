#pragma once

#include <list>

#include "plan/model.hpp"

namespace granary::plan {

// Binds models without running any, each over the columns that its inputs will have.
class Bindings {
 public:
  Bindings(engine::Syntax& syntax, const Graph& graph, const Clock& clock, ShapeOf source_shape)
      : syntax_(syntax), graph_(graph), clock_(clock), source_shape_(std::move(source_shape)) {}

  // Throws as bind_model() does, for the model or an input. Untyped columns of sources take types that suit it.
  const BoundModel& of(const Node& node);
  const BoundModel* find(const Node& node);  // null where of() throws
  TableShape shape_of(const sql::TableName& table);

 private:
  const BoundModel& bind(const Node& node);
  TableShape bind_shape(const sql::TableName& table);
  std::optional<std::string> error_under(const TableShapes& sources, const Node& node) const;

  engine::Syntax& syntax_;
  const Graph& graph_;
  Clock clock_;
  ShapeOf source_shape_;
  TableShapes sources_;
  std::map<sql::TableName, BoundModel> bound_;
  std::list<std::map<sql::TableName, BoundModel>> outdated_;  // callers may still refer to them
};

}  // namespace granary::plan
