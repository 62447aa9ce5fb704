#pragma once

#include "history/store/state.hpp"

// Values that are equal but not the same, such as '1 month' and '30 days', make different versions.
namespace granary::history {

// Whether a row differs in these columns from the one whose columns have this prefix.
sql::Expr content_differs(const TableState& state, const std::string& prefix, const Names& columns);

// Columns of with_variants(). Rows that are equal in all of them have the same content.
Names exact_content(const TableState& state);
sql::Rel with_variants(const TableState& state, sql::Rel rows);

// DuckDB's compression stores -0.0 as 0.0, or the reverse, where the two meet. So once a column has had a negative
// zero, its table keeps the signs beside it. For each column that has had none, a test for one.
sql::Fields unseen_negative_zeros(const TableState& state);

// The columns that keep them, from the values; and the values, from those columns.
sql::Fields zero_signs(const TableState& state);
sql::Fields with_signed_zeros(const TableState& state);

bool is_sign_column(std::string_view name);

}  // namespace granary::history
