#pragma once

#include "engine/trino/catalog.hpp"
#include "sql/trino/oracle.hpp"

// What other programs read: for each table and view of the warehouse, a Trino view of the rows that are published.
namespace granary::engine::trino {

// The SELECT of each, by its schema and name in Trino.
using Views = std::map<sql::TableName, std::string>;

Views public_views(const TrinoOptions& options, const Catalog& catalog);

// The same, but a table that `next` replaces shows the new one's rows once that is published, under the old columns.
// Views change one at a time, so their rows must not depend on when.
Views views_until(const TrinoOptions& options, const Catalog& catalog, const Catalog& next, sql::trino::Oracle& oracle);

sql::TableName public_name(const TrinoOptions& options, const Catalog& catalog, const sql::TableName& table);

// Throws if a view that `next` adds would take the name of another's table or view, and makes the schemas of those.
// Once `next` is published, it is too late for that to fail.
void make_room(Client& client, const TrinoOptions& options, const Catalog& catalog, const Catalog& next);

void change_views(Client& client, const Views& present, const Views& wanted);

}  // namespace granary::engine::trino
