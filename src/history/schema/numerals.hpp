#pragma once

#include "sql/expr.hpp"

// The ways in which people write a number. The expressions are over trimmed text.
namespace granary::history {

// In place of a decimal mark: only what reads the same with a point and a comma is read.
constexpr char either_mark = '?';

inline const Names number_spaces{" ", "\u00A0", "\u202F"};

// What may group thousands, beside a point or a comma.
inline const Names thousands_separators = concat(number_spaces, {"'", "\u2019"});

// With a point and no thousands separators. NULL if those are misplaced.
sql::Expr plain_number(const sql::Expr& text, char mark);

// An amount has a unit, or a sign as accountants write it: $12.50, 12%, (12.50), 12.50-.
bool is_unit(std::string_view text);
bool is_currency(std::string_view unit);

// Empty if it has none.
sql::Expr unit_in(const sql::Expr& amount);

// With no unit, and a minus in front if it is negative.
sql::Expr bare_amount(const sql::Expr& amount);

}  // namespace granary::history
