#pragma once

#include "sources/postgres/types.hpp"

namespace granary::sources::postgres {

// A table, a view or a query.
struct Relation {
  uint32_t id = 0;   // none for a query
  std::string name;  // as SQL, fit to follow FROM
  std::vector<Column> columns;
  Names key;                     // its primary key, or else the index of its replica identity
  bool has_primary_key = false;  // that is not deferrable, and so can be a replica identity
  bool is_partitioned = false;
  bool has_row_security = false;      // for this user
  bool shows_system_columns = false;  // to this user

  Names column_names() const;
};

// Throws, with the nearest name, if there is no such table.
Relation find_relation(Connection& connection, Types& types, const project::SourceTable& table);

std::vector<CatalogTable> list_tables(Connection& connection, Types& types);

// A SELECT of the object ids of the table and any partitions that it has.
std::string family_of(const Relation& table);

}  // namespace granary::sources::postgres
