#pragma once

#include "compile/graph.hpp"

namespace granary::publish {

// The models and role views that a target's `tables` match, each after those that it refers to. Throws an Error of
// kind Invalid for an item that matches none, and for names that the target could not tell apart.
compile::TableNames selection(const compile::Graph& graph, const project::Target& target);

// The model that holds the rows of a model or of a role's view.
sql::TableName model_under(const compile::Graph& graph, const sql::TableName& table);

// Those under a target's selection.
compile::TableNames models_of(const compile::Graph& graph, const project::Target& target);

}  // namespace granary::publish
