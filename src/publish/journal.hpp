#pragma once

#include "load/operators/draft.hpp"
#include "publish/ledger.hpp"
#include "publish/table.hpp"

// A model's journal holds the keys of the rows that loads changed, each with the stamp that the model had before. It is
// written in the load's own commit and dropped once every target has caught up. While it exists it has no gap: a load
// that changes the model either adds to it or drops it.
namespace granary::publish {

// For a load's commit. `stamp` is the model's before that load.
sql::Statements extend_journal(Ledger& ledger, const std::string& origin, int64_t stamp, const load::Draft& draft);

sql::Statements drop_journal(Ledger& ledger, const std::string& origin);

// What brings a copy up to date: remove the rows with `keys`, and add `rows`. Both are stored.
struct Changes {
  engine::Scratch keys;
  engine::Scratch rows;
  bool has_null_key = false;
};

// For the keys in any of these, which have the columns of the table's identity.
Changes changes_of(engine::ScratchSpace& scratch, const Table& table, const std::vector<sql::Rel>& keys);

// For a copy with this mark. None if the journal doesn't reach back to it.
std::optional<Changes> changes_since(engine::ScratchSpace& scratch, const Ledger& ledger, const Table& table,
                                     const std::string& mark);

}  // namespace granary::publish
