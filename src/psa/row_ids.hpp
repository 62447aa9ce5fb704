#pragma once

#include "psa/state.hpp"

// A row with no key is known by a digest of its content, and by which occurrence of that it is, from 1.
namespace granary::psa {

sql::Expr content_digest(const TableState& state);
sql::Expr row_id_of(const sql::Expr& digest, const sql::Expr& occurrence);

// Gives the rows of an Arrival their row_id_column.
sql::Rel with_row_ids(const sql::Rel& rows, const TableState& state);

}  // namespace granary::psa
