#pragma once

#include <mutex>

#include "plan/model.hpp"

namespace granary::runtime {

// A project, compiled. It never changes, so all sessions and steps share it; an edited project is another program. It
// refers to the project, which must outlive it.
class Program {
 public:
  // Throws as plan::Graph does.
  Program(const project::Project& project, engine::Syntax& syntax);

  const plan::Graph& graph() const { return graph_; }

  // The models that have this table among their inputs or their feeds.
  const std::vector<const plan::Node*>& readers_of(const sql::TableName& table) const;

  // As plan::bind_model(). It binds again only if the shape of an input, or what the model sees of the clock, differs
  // from the last time.
  std::shared_ptr<const plan::BoundModel> bind(engine::Syntax& syntax, const plan::Node& node,
                                               const plan::ShapeOf& shape_of, const plan::Clock& clock) const;

 private:
  struct Binding {
    plan::TableShapes inputs;
    std::string clock_reading;
    plan::BoundModel model;
  };

  plan::Graph graph_;
  std::map<sql::TableName, std::vector<const plan::Node*>> readers_;
  mutable std::mutex mutex_;
  mutable std::map<const plan::Node*, std::shared_ptr<const Binding>> bindings_;
};

}  // namespace granary::runtime
