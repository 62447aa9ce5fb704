#pragma once

#include "engine/scratch_space.hpp"
#include "publish/table.hpp"

namespace granary::publish {

// What brings a copy up to date: remove the rows with `keys`, and add `rows`. Both are stored.
struct Changes {
  engine::Scratch keys;
  engine::Scratch rows;
  bool has_null_key = false;
};

// For the keys in any of these, which have the columns of the table's identity.
Changes changes_of(engine::ScratchSpace& scratch, const Table& table, const std::vector<sql::Rel>& keys);

// For a copy with this mark. None if the journal doesn't reach back to it.
std::optional<Changes> changes_since(engine::ScratchSpace& scratch, const Table& table, const std::string& mark);

}  // namespace granary::publish
