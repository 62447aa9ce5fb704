#pragma once

#include <functional>

#include "load/operators/draft.hpp"

// Keeping the rows of a fact, or of a snowflaked dimension, keyed to rows that their dimensions have.
namespace granary::load {

// The dimension as this load has left it so far. Null if it doesn't exist.
using DimensionOf = std::function<Draft*(const sql::TableName&)>;

// The same for deriving a plan.
plan::DimensionOf as_current(DimensionOf dimension_of);

// Adds to the dimensions the members that the rows lack, and writes their keys to the stage. If `is_writable`, the
// stage is in a table already.
void infer_missing(Runner& runner, const plan::KeyedRows& keyed, bool is_writable, const plan::Layout& fact,
                   const DimensionOf& dimension_of);

// Gives new keys to the rows whose versions this load displaced. It needs nothing but the table and its layout.
// If a role no longer fits its dimension, those rows get the unknown member, the table needs a full load, and the
// result says why. Otherwise it is empty.
std::string rekey(engine::ScratchSpace& scratch, Draft& draft, const DimensionOf& dimension_of);

}  // namespace granary::load
