#include "catalog/run_totals.hpp"

#include <array>

#include "catalog/run_log.hpp"
#include "engine/scratch_space.hpp"

namespace granary::catalog {
namespace {

using namespace std::chrono_literals;
using format::batch_clocks_table;
using format::run_totals_table;
using sql::col;
using sql::Expr;
using sql::integer;
using sql::JoinKind;
using sql::Rel;

constexpr int64_t runs_between_folds = 500;
constexpr int64_t recent_runs = 1000;
constexpr int64_t recent_failures = 1000;
constexpr int64_t recent_of_each = 100;  // step, and command

struct Tier {
  std::chrono::seconds age;
  std::chrono::seconds span;
};

// The oldest first. A span is no longer than a ninetieth of its age, which is as finely as the page draws it.
constexpr std::array tiers{Tier{30 * 24h, 24h}, Tier{48h, 1h}, Tier{6h, 5min}, Tier{1h, 1min}};
constexpr std::chrono::seconds shortest_span = 10s;

Expr bigint(int64_t value) {
  return sql::cast(integer(value), "BIGINT");
}

// Whole spans pass from one tier to the next.
Expr span_at(Instant clock) {
  sql::Exprs branches;
  for (const Tier& tier : tiers) {
    const Instant cutoff = clock - tier.age;
    branches.push_back(sql::infix(col("start"), "<", sql::instant(cutoff - cutoff.time_since_epoch() % tier.span)));
    branches.push_back(bigint(tier.span.count()));
  }
  branches.push_back(bigint(shortest_span.count()));
  return sql::case_of(branches);
}

Rel last_runs_by(const Rel& rows, const Names& group, int64_t count) {
  const Expr rank = sql::over(sql::call("row_number", {}), sql::cols(group), {{col("run"), true}});
  return rows.window({{"rank", rank}}).filter(sql::infix(col("rank"), "<=", integer(count))).select({"run"});
}

Rel kept_runs() {
  const Rel failed = logged_runs().filter(sql::infix(sql::infix(col("broken"), "+", col("stopped")), ">", integer(0)));
  // Failures of its own, so that one step that keeps failing doesn't push out all others'.
  return sql::union_all({last_runs_by(failed, {}, recent_failures),
                         last_runs_by(logged_steps(), {"name", "status"}, recent_of_each),
                         last_runs_by(logged_runs(), {"command"}, recent_of_each)});
}

// Of runs up to this one that no earlier fold has seen. A batch's first run is the one that collected it.
Rel packed_clocks(engine::Engine& engine, int64_t through) {
  const engine::Cell packed =
      engine.query(batch_clocks_table.rows().group({}, {{"last", sql::aggregate("max", {col("last_run")})}}))
          .at(0)
          .at(0);
  Expr is_new = sql::infix(col("run"), "<=", integer(through));
  if (packed) is_new = sql::all_of({is_new, sql::infix(col("run"), ">", integer(engine::to_integer(packed)))});
  const auto list_of = [](const Expr& value) {
    sql::ExprNode list = *sql::aggregate("list", {value});
    list.argument_order = {{col("run")}};
    return sql::make(std::move(list));
  };
  return logged_runs()
      .filter(is_new)
      .group({{"pack", sql::infix(sql::infix(col("run"), "-", integer(1)), "//", integer(runs_between_folds))}},
             {{"last_run", sql::aggregate("max", {col("run")})},
              {"first_batch", sql::aggregate("min", {col("batch")})},
              {"last_batch", sql::aggregate("max", {col("batch")})},
              {"batches", list_of(col("batch"))},
              {"clocks", list_of(sql::call("epoch_us", {col("clock")}))}})
      .without({"pack"});
}

Rel as_totals(const Rel& rows, const Expr& step, const Expr& has_failed) {
  sql::Fields fields{{"start", col("clock")},
                     {"span_seconds", bigint(0)},
                     {"step", step},
                     {"runs", bigint(1)},
                     {"failed", sql::if_else(has_failed, bigint(1), bigint(0))},
                     {"seconds", col("seconds")},
                     {"max_seconds", col("seconds")}};
  for (const std::string& count : row_counts)
    fields.push_back({count, sql::cast(sql::coalesce({col(count), integer(0)}), "BIGINT")});
  return rows.project(std::move(fields));
}

}  // namespace

Expr is_failure() {
  return sql::in_list(col("status"), {sql::text("broken"), sql::text("stopped")});
}

Rel totals_by_run(const Rel& runs, const Rel& steps) {
  sql::Fields sums{{"failures", sql::count_rows(is_failure())}};
  for (const std::string& count : row_counts) sums.push_back({count, sql::aggregate("sum", {col(count)})});
  return as_totals(
      runs.join(JoinKind::Left, steps.group({{"of_run", col("run")}}, sums), sql::eq(col("run"), col("of_run"))),
      sql::null("VARCHAR"), sql::infix(col("failures"), ">", integer(0)));
}

Rel totals_by_step(const Rel& runs, const Rel& steps) {
  const Rel clocks = runs.project({{"of_run", col("run")}, {"clock", col("clock")}});
  return as_totals(steps.join(JoinKind::Inner, clocks, sql::eq(col("run"), col("of_run"))), col("name"), is_failure());
}

sql::Fields sums_of_totals() {
  const auto count = [](const std::string& name) {
    return sql::Field{name, sql::cast(sql::aggregate("sum", {col(name)}), "BIGINT")};
  };
  sql::Fields sums{count("runs"),
                   count("failed"),
                   {"seconds", sql::aggregate("sum", {col("seconds")})},
                   {"max_seconds", sql::aggregate("max", {col("max_seconds")})}};
  for (const std::string& name : row_counts) sums.push_back(count(name));
  return sums;
}

bool is_folding_due(int64_t run) {
  return run > recent_runs && run % runs_between_folds == 0;
}

void fold_runs(engine::Engine& engine, int64_t last_run, Instant clock) {
  const int64_t through = last_run - recent_runs;
  engine::ScratchSpace scratch(engine, {});
  const Rel old = logged_runs().filter(sql::infix(col("run"), "<=", integer(through)));
  const Rel folded = scratch.stash("folded", sql::matching(JoinKind::Anti, old, kept_runs(), {"run"})).rows;
  const Expr has_aged = sql::infix(col("span_seconds"), "<", span_at(clock));
  const Expr start = sql::call("time_bucket", {sql::call("to_seconds", {col("span_seconds")}), col("start")});
  const Rel totals = sql::union_all({totals_by_run(folded, logged_steps()), totals_by_step(folded, logged_steps()),
                                     run_totals_table.rows().filter(has_aged)})
                         .with({{"span_seconds", span_at(clock)}})
                         .with({{"start", start}})
                         .group(sql::fields_of({"start", "span_seconds", "step"}), sums_of_totals());
  const Rel numbers = folded.project({{"folded_run", col("run")}});
  const Expr is_folded = sql::eq(col("run"), col("folded_run"));
  engine.commit({sql::Insert{batch_clocks_table.name, scratch.stash("clocks", packed_clocks(engine, through)).rows},
                 sql::Delete{run_totals_table.name, has_aged},
                 sql::Insert{run_totals_table.name, scratch.stash("totals", totals).rows},
                 sql::Delete{format::steps_table.name, is_folded, numbers},
                 sql::Delete{format::runs_table.name, is_folded, numbers}});
}

std::optional<Instant> clock_of_batch(engine::Engine& engine, const format::Records& records, Batch batch) {
  const Expr position = sql::call("list_position", {col("batches"), bigint(batch)});
  const Rel packed =
      records.rows(batch_clocks_table)
          .filter(sql::all_of({sql::infix(col("first_batch"), "<=", integer(batch)),
                               sql::infix(col("last_batch"), ">=", integer(batch))}))
          .project({{"run", col("last_run")}, {"clock", sql::call("list_extract", {col("clocks"), position})}})
          .filter(sql::not_null(col("clock")));
  if (const engine::Rows rows = engine.query(packed.sorted({{col("run")}}, 1)); !rows.empty())
    return Instant(std::chrono::microseconds(engine::to_integer(rows[0][1])));
  const Rel logged = logged_runs().filter(sql::eq(col("batch"), integer(batch))).select({"run", "clock"});
  const engine::Rows rows = engine.query(logged.sorted({{col("run")}}, 1));
  return rows.empty() ? std::nullopt : parse_instant(rows[0][1].value_or(""));
}

}  // namespace granary::catalog
