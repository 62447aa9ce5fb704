#pragma once

#include "load/operators/refresh.hpp"

// A junk dimension has no query. It is shaped before the facts load, they add their combinations to it, and afterwards
// those that no fact uses any more are retired.
namespace granary::load {

// Each takes a type that holds its values in all the facts that `shape_of` has columns for.
sql::Columns junk_columns(engine::Syntax& syntax, const plan::Graph& graph, const plan::Node& dimension,
                          const plan::ShapeOf& shape_of);

// Gives the draft this layout, keeping the rows and keys that it can.
void shape_junk(engine::ScratchSpace& scratch, const plan::Layout& next, Draft& draft);

// Adds `combinations`, which are distinct, unless it has them. Returns all but its unknown member.
sql::Rel add_combinations(engine::ScratchSpace& scratch, Draft& draft, const sql::Rel& combinations);

// `facts` has all that refer to it. Unless `thorough`, only keys that their changes took away are looked for.
void retire_unused(engine::ScratchSpace& scratch, Draft& draft, const std::vector<const Draft*>& facts, bool thorough);

}  // namespace granary::load
