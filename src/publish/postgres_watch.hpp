#pragma once

#include "clients/postgres/connection.hpp"
#include "publish/table.hpp"

// A trigger on each published table notes the rows that anyone but Granary writes, in that writer's own transaction.
// So a step learns of them at once, and reads no other row.
namespace granary::publish {

inline const std::string writes_name = "_granary_written";

// What others have done to a table.
struct Writes {
  sql::Rel keys;      // of the rows that they touched. Null if only sending the whole table will do
  int64_t added = 0;  // less those that they removed
};

class PostgresWatch {
 public:
  // Of the table `c` in pg_class. It differs after whatever can change rows behind the trigger's back.
  static std::string stamp_of_c();

  // `schema` is quoted. What the session's transaction writes from here on isn't noted.
  PostgresWatch(clients::postgres::Connection& connection, std::string schema);

  void create(const std::string& comment);

  // The ids of the tables that have been written to.
  Names written();

  // Locks the table's writers out until the commit, if it isn't watched yet, but never its readers.
  void watch(const std::string& name);

  // Forgets them.
  Writes take(const Table& table, const std::string& id);

 private:
  clients::postgres::Connection& connection_;
  std::string schema_;
  std::string log_;  // and the trigger's function
};

}  // namespace granary::publish
