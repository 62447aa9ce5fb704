#pragma once

#include "plan/graph/graph.hpp"

namespace granary::publish {

// The models and role views that a target's `tables` match, each after those that it refers to. Throws an Error of
// kind Invalid for an item that matches none, and for names that the target could not tell apart.
plan::TableNames selection(const plan::Graph& graph, const project::Target& target);

// The models that hold the rows of a target's selection.
plan::TableNames models_of(const plan::Graph& graph, const project::Target& target);

}  // namespace granary::publish
