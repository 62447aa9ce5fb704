#include <gtest/gtest.h>

#include <fstream>
#include <sstream>
#include <thread>

#include "base/disk.hpp"
#include "base/temporary_folder.hpp"
#include "engine/database.hpp"
#include "engine/scratch_writer.hpp"
#include "sql/print.hpp"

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

using sql::col;

size_t scratch_tables(engine::Database& database) {
  return database.query_text("FROM duckdb_tables() WHERE database_name <> current_database()").size();
}

sql::Rel numbers(int64_t count) {
  return sql::table_function(sql::call("range", {sql::integer(count)}), {"i"});
}

TEST(Scratch, HeldRowsAreWhatATableWouldHave) {
  const auto database = engine::open_duckdb({.threads = 2});
  const std::string select = R"(
      SELECT *, NULL AS nothing, [NULL] AS nothings, '[1, 2]'::JSON AS json,
             -0.0::DOUBLE AS zero, INTERVAL 24 HOURS AS hours, repeat('Long', i % 9) COLLATE nocase AS caseless
      FROM (SELECT * EXCLUDE (large_enum) FROM test_all_types()), range(1500) r(i) ORDER BY i, bool)";
  Names names;
  while (names.size() < database->describe_text(select).size()) names.push_back(fmt("c{}", names.size()));
  const sql::Rel rows = sql::opaque(select, names);
  const sql::Exprs counted{col("c0"), sql::is_null(col("c0")), sql::eq(col(names.back()), sql::text("LONG"))};
  const engine::Scratch held = database->hold("held", rows, counted);
  ASSERT_EQ(scratch_tables(*database), 0U);
  const engine::Scratch table = database->stash("table", rows, counted);
  const auto other = database->connect();
  EXPECT_EQ(held.count, 4500);
  EXPECT_EQ(held.counts, table.counts);
  EXPECT_EQ(other->count(held.rows.filter(counted.back())), table.counts.back());
  for (const std::string& name : names) {
    EXPECT_EQ(other->describe(held.rows.select({name}))[0].type.name(),
              other->describe(table.rows.select({name}))[0].type.name());
  }
  EXPECT_TRUE(other->query(held.rows) == other->query(table.rows));
}

TEST(Scratch, AResultThatTurnsOutLargeGoesToATable) {
  for (const bool is_served : {false, true}) {
    const auto database = engine::open_duckdb({.threads = 2, .is_served = is_served});
    const engine::Scratch many = database->hold("many", numbers(1'000'000), {sql::eq(col("i"), sql::integer(7))});
    const sql::Expr megabyte = sql::call("repeat", {sql::text("x"), sql::infix(col("i"), "+", sql::integer(1 << 20))});
    const engine::Scratch wide =
        database->hold("wide", numbers(40).with({{"i", sql::call("list_value", {megabyte})}}), {});
    EXPECT_EQ(many.counts.at(0), 1);
    EXPECT_EQ(database->count(many.rows), 1'000'000);
    EXPECT_EQ(database->count(wide.rows), 40);
    EXPECT_EQ(scratch_tables(*database), 2U);
  }
}

TEST(Scratch, AFailureLateInAHeldResultIsThrown) {
  const auto database = engine::open_duckdb({.threads = 2, .is_served = true});
  const sql::Rel rows =
      sql::opaque("SELECT if(i < 90000, i, error('too far')), i, i, i FROM range(95000) r(i)", {"a", "b", "c", "d"});
  try {
    database->hold("failing", rows, {});
    FAIL();
  } catch (const engine::SqlError& error) {
    EXPECT_STREQ(error.what(), "too far");
  }
  EXPECT_EQ(database->hold("next", numbers(3), {}).count, 3);
}

TEST(Scratch, ItLastsAsLongAsSomeTreeScansIt) {
  const auto database = engine::open_duckdb({});
  sql::Rel both = sql::union_all(
      {database->connect()->hold("held", numbers(2), {}).rows, database->connect()->stash("table", numbers(3)).rows});
  EXPECT_EQ(database->count(both), 5);
  const std::string held = sql::to_duckdb(both->inputs[0]);
  both = {};
  EXPECT_EQ(scratch_tables(*database), 0U);
  EXPECT_THROW(database->query_text(held), engine::SqlError);
}

TEST(Scratch, HeldKeysAreHandedDownToTheScanOfALargeTable) {
  const auto database = engine::open_duckdb({.threads = 2});
  database->execute_text("CREATE TABLE t AS SELECT i * 7919 % 300007 AS i FROM range(300000) r(i)");
  const sql::Rel spread = numbers(200).with({{"i", sql::infix(col("i"), "*", sql::integer(1500))}});
  const sql::Rel found = sql::matching(sql::JoinKind::Semi, sql::scan({"main", "t"}, {"i"}),
                                       database->hold("keys", spread, {}).rows, {"i"});
  const std::filesystem::path profile = testing::TempDir() + "granary-profile.json";
  database->execute_text(fmt("SET enable_profiling = 'json'; SET profiling_output = '{}'", profile.string()));
  EXPECT_EQ(database->count(found), 200);
  std::stringstream plan;
  plan << std::ifstream(profile).rdbuf();
  remove(profile);
  EXPECT_TRUE(plan.str().contains("i IN BF(")) << plan.str();
}

TEST(Scratch, AWriterTakesColumnsAtAnyRowAndNeedsATableOnlyForMany) {
  for (const int64_t count : {0, 10, 5000}) {
    const auto database = engine::open_duckdb({});
    engine::ScratchWriter writer(*database, "rows", {{"i", "BIGINT"}});
    engine::Rows expected;
    for (int64_t i = 0; i < count; ++i) {
      if (i == count / 2) writer.add_column({"text", "VARCHAR"});
      const engine::Cell text = i >= count / 2 && i % 3 > 0 ? engine::Cell(fmt("some long text {}", i)) : std::nullopt;
      writer.add(i);
      if (i >= count / 2) text ? writer.add_text(*text) : writer.add_null();
      writer.end_row();
      expected.push_back({std::to_string(i), text});
    }
    const engine::Scratch written = writer.rows();
    EXPECT_EQ(written.count, count);
    EXPECT_TRUE(database->query(written.rows) == expected);
    EXPECT_EQ(scratch_tables(*database), count == 5000 ? 1U : 0U);
  }
}

TEST(Snapshot, ItSeesNothingThatWasCommittedAfterItWasTaken) {
  const auto database = engine::open_duckdb({.is_served = true});
  const sql::TableName table{"main", "t"};
  const sql::Rel rows = sql::scan(table, {"i"});
  database->execute(sql::CreateTable{table, numbers(3)});
  const auto snapshot = database->snapshot();
  database->commit({sql::Delete{table}, sql::Insert{table, numbers(5)}});
  database->commit({sql::Drop{table}, sql::CreateTable{table, numbers(7)}});
  EXPECT_EQ(snapshot->count(snapshot->stash("table", rows).rows), 3);
  EXPECT_EQ(snapshot->count(snapshot->hold("held", rows, {}).rows), 3);
  const sql::TableName copy{"main", "t", database->catalog_name("copy")};
  database->execute_text("ATTACH ':memory:' AS " + copy.catalog);
  snapshot->execute(sql::CreateTable{copy, rows});
  snapshot->commit({});
  EXPECT_EQ(database->count(sql::scan(copy, {"i"})), 3);
  EXPECT_EQ(database->count(rows), 7);
}

TEST(Snapshot, ACheckpointThatItHeldUpRunsWhenItEnds) {
  const TemporaryFolder folder;
  const std::filesystem::path file = folder.path() / "warehouse.duckdb";
  const auto database = engine::open_duckdb({.file = file, .is_served = true});
  database->execute_text("CREATE TABLE t AS SELECT 1 AS i, '' AS text");
  auto snapshot = database->snapshot();
  database->execute_text("UPDATE t SET i = 2");
  for (int i = 0; i < 4; ++i)
    database->execute_text("INSERT INTO t SELECT i, repeat('x', 10000) FROM range(1000) r(i)");
  ASSERT_GT(file_size(log_of(file)), 40'000'000U);
  snapshot.reset();
  EXPECT_TRUE(!exists(log_of(file)) || file_size(log_of(file)) < 1000);
}

TEST(Engine, SessionsCommitToTheirOwnRowsOfOneTableAtOnce) {
  const TemporaryFolder folder;
  const auto database = engine::open_duckdb({.file = folder.path() / "warehouse.duckdb", .is_served = true});
  database->execute_text("SET checkpoint_threshold = '4KB'; CREATE TABLE t AS SELECT i, 0 AS n FROM range(4) r(i)");
  const sql::TableName table{"main", "t"};
  std::vector<std::jthread> threads;
  for (int64_t i = 0; i < 4; ++i) {
    threads.emplace_back([&, i, session = database->connect()] {
      const sql::Expr is_own = sql::eq(col("i"), sql::integer(i));
      for (int64_t n = 1; n <= 30; ++n) {
        const sql::Statements update{sql::Update{table, {{"n", sql::integer(n)}}, is_own}};
        const sql::Statements replace{
            sql::Delete{table, is_own},
            sql::Insert{table, sql::values({"i", "n"}, {{sql::integer(i), sql::integer(n)}})}};
        ASSERT_NO_THROW(session->commit(i % 2 == 0 ? update : replace));
      }
    });
  }
  threads.clear();
  EXPECT_EQ(database->query_text("SELECT count(*), min(n) FROM t"), (engine::Rows{{"4", "30"}}));
}

}  // namespace
}  // namespace granary
