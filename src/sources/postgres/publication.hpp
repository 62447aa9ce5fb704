#pragma once

#include "sources/postgres/catalog.hpp"
#include "sources/postgres/position.hpp"

namespace granary::sources::postgres {

// The publication of a source's `log` tables, which has the name of its slot. The server refuses to update a published
// table that has no replica identity, so no such table is added, and none is left in.
class Publication {
 public:
  Publication(Connection& connection, std::string name) : connection_(connection), name_(std::move(name)) {}

  // `key` is empty for a table whose rows are known by their content. Fills in what the position says of the catalog,
  // and returns the ids of the table or the partitions that hold the rows.
  std::vector<uint32_t> add(const Relation& table, const Names& key, Position& position);

  // Takes out whatever part of the table has lost its identity. If this user can't, it throws `error` with the mend.
  void stop_blocking(const Relation& table, const Error& error);

  // These two leave a publication that an administrator made as it is. It holds nothing back.
  void remove(uint32_t table);
  void drop();

 private:
  struct Leaf;
  struct Coverage;

  std::vector<Leaf> leaves_of(const Relation& table, const Names& key);
  static void require_identity(const Relation& table, const Names& key, const std::vector<Leaf>& leaves);
  Coverage coverage_of(const Relation& table, const std::vector<Leaf>& leaves);
  std::string next_statement(const Relation& table, const Coverage& coverage) const;
  void alter(const std::string& statement, const Relation& table);
  void describe(const Relation& table, const Names& key, const std::string& memberships, Position& position);
  std::string array_of(const Names& names) const;

  Connection& connection_;
  std::string name_;
};

}  // namespace granary::sources::postgres
