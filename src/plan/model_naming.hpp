#pragma once

#include "plan/graph/graph.hpp"
#include "plan/table_shape.hpp"

namespace granary::plan {

// The first model that would no longer mean the same if this column had another name. `sources` has the tables that
// have been collected.
std::optional<std::string> model_naming(engine::Syntax& syntax, const Graph& graph, const TableShapes& sources,
                                        const sql::TableName& table, const std::string& column);

}  // namespace granary::plan
