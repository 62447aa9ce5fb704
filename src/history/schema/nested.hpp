#pragma once

#include <functional>

#include "sql/expr.hpp"
#include "sql/type.hpp"

// Lists and structs: making them from JSON, and changing what is deep inside them.
namespace granary::history {

// Where a type comes from, and so what may not fit it.
enum class Fit : uint8_t {
  Inferred,  // from the values, so it has room for them all
  Given,     // by a database, whose numbers come as strings and fit it
  Declared,
};

// NULL if the text is no JSON of that shape, or has a value that doesn't fit.
sql::Expr nested_from_json(const sql::Expr& text, const sql::Type& type, Fit fit);

// Its text, with all the digits of the numbers in members that are JSON themselves.
sql::Expr nested_as_json(const sql::Expr& value, const sql::Type& type);

// The JSON in `type`'s shape, with text in the place of each `leaf`.
sql::Expr leaves_as_text(const sql::Expr& text, const sql::Type& type, const sql::Type& leaf);

// The first of `values`, which is of `type`, with another value in each place whose type is `leaf`. `change` gets what
// all the values, which have one shape, hold there.
sql::Expr with_leaves(const sql::Exprs& values, const sql::Type& type, const sql::Type& leaf,
                      const std::function<sql::Expr(const sql::Exprs&)>& change);

bool has_leaf(const sql::Type& type, const sql::Type& leaf);

}  // namespace granary::history
