#pragma once

#include <functional>

#include "plan/graph/graph.hpp"

namespace granary::plan {

// Why a table that was built under format 1 may differ from what the model gives now. Empty if it can't. It binds
// nothing, and so errs towards a reason.
std::string why_corrected(const Graph& graph, const Node& node,
                          const std::function<sql::Columns(const sql::TableName&)>& stored_columns);

}  // namespace granary::plan
