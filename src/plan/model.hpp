#pragma once

#include <functional>

#include "plan/graph/graph.hpp"
#include "plan/layout.hpp"
#include "plan/table_shape.hpp"

namespace granary::plan {

struct BoundCheck {
  const project::Check* declared = nullptr;
  sql::Expr predicate;
};

// A model with every name resolved.
struct BoundModel {
  const Node* node = nullptr;
  sql::Rel rows;  // the query, over the node's feeds
  sql::Columns query_columns;
  Layout layout;
  Names grain;             // the key, as far as the query gives it
  std::string time;        // a fact's column
  sql::Fields milestones;  // each one's column, and its predicate over the query's columns
  bool key_is_proved = false;
  std::map<std::string, int> history;  // the type of each column of a dimension's query and roles, but for its key
  std::vector<BoundCheck> checks;      // over the table's columns
  std::string opaque_because;
  std::string full_because;  // why no load of it can be incremental, if none can
};

using ShapeOf = std::function<TableShape(const sql::TableName&)>;

// Throws an Error of kind Invalid, with its position, if the model doesn't fit the columns of what it reads.
// A junk dimension takes its types from the shapes of the facts that use it.
BoundModel bind_model(engine::Syntax& syntax, const Graph& graph, const Node& node, const ShapeOf& shape_of,
                      const Clock& clock);

// The part of that which needs only the names of the query's columns.
void check_column_names(const project::Model& model, const Names& columns);

}  // namespace granary::plan
