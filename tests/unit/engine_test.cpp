#include <gtest/gtest.h>

#include "engine/database.hpp"

namespace granary {
namespace {

// Left to itself, the engine loses these joins' rows in about every other run.
TEST(Engine, AJoinAboveAGroupOrASortKeepsItsRows) {
  const auto database = engine::open_duckdb({.threads = 2});
  database->execute_text(
      "CREATE TABLE t AS SELECT i * 1000003000 AS h, i // 3 AS g FROM range(12) r(i); CREATE TABLE s AS FROM t LIMIT "
      "6");
  const sql::Rel all = sql::scan({"main", "t"}, {"h", "g"});
  const sql::Rel groups = all.group(sql::fields_of({"h"}), {{"most", sql::aggregate("max", {sql::col("g")})}});
  const sql::Rel some = sql::scan({"main", "s"}, {"h"});
  for (int run = 0; run < 50; ++run) {
    for (const sql::Rel& rows : {groups, all.sorted({{sql::col("g")}})}) {
      ASSERT_EQ(database->query(sql::matching(sql::JoinKind::Semi, rows, some, {"h"})).size(), 6U);
    }
  }
  for (int run = 0; run < 50; ++run) {
    int rows = 0;
    database->stream(
        "FROM (SELECT h, max(g) FROM t GROUP BY h) SEMI JOIN (FROM s WHERE h = h) USING (h)",
        [](const sql::Columns&) {}, [&](const engine::Row&) { ++rows; }, {});
    ASSERT_EQ(rows, 6);
  }
}

}  // namespace
}  // namespace granary
