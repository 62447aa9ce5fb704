#pragma once

#include <functional>

#include "load/operators/draft.hpp"

// How the rows of a fact, or of a snowflaked dimension, get the keys of their dimensions.
namespace granary::load {

// The dimension as this load has left it so far. Null if it doesn't exist.
using DimensionOf = std::function<Draft*(const sql::TableName&)>;

// `rows` with the role's column, in place if they have it. It is NULL where the dimension lacks the member.
// `few`, if given, is a small stored table of the same rows: then only their members are read.
sql::Rel with_role_key(engine::ScratchSpace& scratch, const sql::Rel& rows, const plan::Layout& fact,
                       const plan::Role& role, const DimensionOf& dimension_of, const engine::Scratch& few);

// The same for a role on a date or time dimension.
sql::Rel with_computed_key(const sql::Rel& rows, const plan::Layout& fact, const plan::Role& role);

// The same in the query of a snowflaked dimension. `versions` names the parent, with a row for each member at a time.
sql::Rel with_parent_key(const sql::Rel& rows, const plan::Layout& child, const plan::Role& role,
                         const DimensionOf& dimension_of, const sql::TableName& versions);

// Infers the members for which those left NULLs, and writes their keys to `stored`.
void infer_missing(engine::ScratchSpace& scratch, const sql::Rel& stored, const plan::Layout& fact,
                   const std::vector<plan::Role>& roles, const DimensionOf& dimension_of);

// The rows whose key for the role may no longer be the right one. Null if there can be none.
sql::Rel displaced_rows(const sql::Rel& rows, const plan::Layout& fact, const plan::Role& role,
                        const Displaced& displaced);

}  // namespace granary::load
