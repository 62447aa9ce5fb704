#pragma once

#include "load/operators/draft.hpp"

// Surrogate keys. A version is known by its natural key and valid_from. It keeps its key while it is in the table, and
// gets the same one back from meta.retired_keys if it leaves and returns.
namespace granary::load {

constexpr int64_t unknown_key = -1;

sql::Expr stored_unknown_key();  // in the type of a key column
sql::Rel without_unknown(const plan::Layout& layout, const sql::Rel& rows);

// That of a generated dimension, whose first column is its key.
sql::Rel unknown_member(const sql::Columns& columns);

// Readies a draft for being built anew as `next`. Whether its rows may keep their keys.
bool carry_keys_over(Draft& draft, const plan::Layout& next);

// `versions` with the surrogate key of `next`. `held` has the dimension's rows for those members, under the draft's
// layout, or is null. New keys count on from the draft's tally: pass the stored result to count_surrogates().
sql::Rel with_surrogates(const Draft& draft, const plan::Layout& next, const sql::Rel& versions, const sql::Rel& held);
void count_surrogates(engine::ScratchSpace& scratch, Draft& draft, const plan::Layout& next, const sql::Rel& stored);

// The natural key of these rows of the dimension, under the names and types of `next`, and then `others`. A
// row is left out if those types can't hold its key.
sql::Rel members_as(const Draft& draft, const plan::Layout& next, const sql::Rel& rows, const Names& others = {});

// These rows of a dimension as rows of meta.retired_keys.
sql::Rel retired_keys(const sql::TableName& dimension, const plan::Layout& layout, const sql::Rel& rows);

// What records the keys that the draft retires.
sql::Statements retirement(const Draft& draft);

}  // namespace granary::load
