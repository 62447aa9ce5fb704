#pragma once

#include "engine/trino/catalog.hpp"

// Mending what a writer left that was killed, or lost the cluster. Nothing of it was published.
namespace granary::engine::trino {

// A statement goes on without its client, and could still commit. All but those of `own_source` are ended.
void stop_earlier_writers(Client& client, const TrinoOptions& options, const std::string& own_source);

// Takes back the writes to these stored tables that came after the one published, whose numbers will be given again.
// `fence` is the lock's condition.
void undo(Client& client, const TrinoOptions& options, const Names& stored, int64_t published,
          const std::string& fence);

// Drops the tables and landings that the catalog doesn't know: those of writers, and those of readers that are old.
void drop_leftovers(Client& client, const TrinoOptions& options, const Catalog& catalog, bool of_writers);

// Those two, for everything, and the public views.
void recover(Client& client, const TrinoOptions& options, const Catalog& catalog, const std::string& fence);

}  // namespace granary::engine::trino
