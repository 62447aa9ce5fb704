#pragma once

#include "plan/bindings.hpp"

namespace granary::analysis {

// What a table does with a source's column, at any remove.
struct Descent {
  Names columns;        // its own that are computed from it
  bool steers = false;  // its query joins, filters or groups on it
};

// For each table that the column reaches. A model that can't be bound is passed over.
std::map<sql::TableName, Descent> descendants(const plan::Graph& graph, plan::Bindings& bindings,
                                              const sql::TableName& table, const std::string& column);

}  // namespace granary::analysis
