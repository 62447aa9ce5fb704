#pragma once

#include "engine/trino/placement.hpp"

// The only place where the warehouse changes.
//
// 1. No stored row that is published changes, but for the number that ends it, which is above the published one.
// 2. A new table has a name that none has had, and a replaced one stays for readers that are under way.
// 3. One row of the log publishes all of it, and every public view reads that first.
// 4. A write to a table that is published, or to the log, happens only if the lock is held as it starts.
// 5. Writes that weren't published are undone before their numbers are given again: here, or by the next writer.
namespace granary::engine::trino {

// Engine::commit().
std::vector<int64_t> commit(Engines& engines, Placement& placement, const sql::Statements& statements);

// Makes `next` the catalog. The caller has OpenWarehouse::committing.
void publish(Engines& engines, Catalog next);

}  // namespace granary::engine::trino
