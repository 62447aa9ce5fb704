#pragma once

#include "compile/graph.hpp"
#include "compile/unique.hpp"

namespace granary::warehouse {

// The first model that would no longer mean the same if this column had another name. `sources` has the tables that
// have been collected.
std::optional<std::string> model_naming(engine::Syntax& syntax, const compile::Graph& graph,
                                        const compile::TableShapes& sources, const sql::TableName& table,
                                        const std::string& column);

}  // namespace granary::warehouse
