#include <algorithm>
#include <array>
#include <limits>

#include "api/answers.hpp"
#include "api/cells.hpp"
#include "api/request.hpp"
#include "base/json.hpp"
#include "catalog/run_log.hpp"
#include "runtime/runtime.hpp"

// The log of runs: as a list, and summed over spans of time.
namespace granary::api {
namespace {

using catalog::logged_runs;
using catalog::logged_steps;
using sql::col;
using sql::integer;
using std::chrono::seconds;

constexpr int64_t most_buckets = 90;
constexpr int64_t day = 86'400;
constexpr auto bucket_lengths = std::to_array<int64_t>({1, 5, 10, 30, 60, 300, 600, 1800, 3600, 10'800, 21'600, day});

const Names row_counts{"rows_read", "inserted", "updated", "deleted", "quarantined"};

sql::Rel steps_asked(const Parameters& parameters) {
  const auto step = given(parameters, "step");
  return step ? logged_steps().filter(sql::eq(col("name"), sql::text(*step))) : logged_steps();
}

sql::Expr is_failure() {
  return sql::in_list(col("status"), {sql::text("broken"), sql::text("stopped")});
}

Instant instant_of(const std::string& name, const std::string& text) {
  if (const auto instant = parse_instant(text)) return *instant;
  throw invalid({}, fmt("`{}` can't be '{}'", name, text), "write it like 2024-03-01T09:15:00");
}

// At least the `newest` of them.
sql::Rel runs_asked(const Parameters& parameters, int64_t newest) {
  sql::Rel runs = logged_runs();
  const std::string failed = given(parameters, "failed").value_or("false");
  if (failed != "true" && failed != "false")
    throw invalid({}, fmt("`failed` can't be '{}'", failed), "give true or false");
  const auto until = given(parameters, "until");
  if (until) runs = runs.filter(sql::infix(col("clock"), "<", sql::instant(instant_of("until", *until))));
  const bool is_one_step = given(parameters, "step").has_value();
  if (failed == "false" && !is_one_step) return runs;
  sql::Rel steps = steps_asked(parameters);
  if (failed == "true") steps = steps.filter(is_failure());
  // A step is in a run once, and under a stream it is in millions of them.
  if (is_one_step && !until) steps = steps.select({"run"}).sorted({{col("run"), true}}, newest);
  return sql::matching(sql::JoinKind::Semi, runs, steps, {"run"});
}

// As JSON, by run.
std::map<int64_t, Names> steps_of(engine::Engine& engine, const engine::Rows& runs) {
  if (runs.empty()) return {};
  sql::Exprs numbers;
  for (const engine::Row& run : runs) numbers.push_back(integer(engine::to_integer(run[0])));
  const Table table = fetch(engine, logged_steps().filter(sql::in_list(col("run"), numbers)));
  std::map<int64_t, Names> steps;
  for (const engine::Row& row : table.rows) steps[engine::to_integer(row[0])].push_back(to_json(table.columns, row));
  return steps;
}

// The runs within `window` of the clock, or all.
sql::Rel runs_in_window(Instant clock, const Parameters& parameters) {
  const auto text = given(parameters, "window");
  if (!text) return logged_runs();
  const auto window = parse_duration(*text);
  if (!window || clock - *window < Instant{})
    throw invalid({}, fmt("`window` can't be '{}'", *text), "write it like 15m, 6h or 30d");
  return logged_runs().filter(sql::infix(col("clock"), ">=", sql::instant(clock - *window)));
}

// From the first run up to the clock, so that a standstill shows.
struct Span {
  Instant from;
  Instant to;
  int64_t first_run = 0;
};

Span span_of(engine::Engine& engine, const sql::Rel& runs, Instant clock) {
  const sql::Fields ends{{"from", sql::aggregate("min", {col("clock")})},
                         {"to", sql::aggregate("max", {col("clock")})},
                         {"first_run", sql::aggregate("min", {col("run")})}};
  const engine::Row row = engine.query(runs.group({}, ends)).at(0);
  if (!row[2]) return {clock, clock, std::numeric_limits<int64_t>::max()};
  const auto instant = [&](const engine::Cell& cell) { return parse_instant(cell.value_or("")).value_or(clock); };
  return {instant(row[0]), std::max(clock, instant(row[1])), engine::to_integer(row[2])};
}

int64_t bucket_seconds(const Span& span) {
  const int64_t least = std::chrono::ceil<seconds>((span.to - span.from) / most_buckets).count();
  const auto* const found = std::ranges::lower_bound(bucket_lengths, least);
  return found == bucket_lengths.end() ? (least + day - 1) / day * day : *found;
}

sql::Fields sums_of(const Names& columns) {
  sql::Fields sums;
  for (const std::string& column : columns)
    sums.push_back({column, sql::coalesce({sql::aggregate("sum", {col(column)}), integer(0)})});
  return sums;
}

// A row for each run, with the totals of its steps. With one step asked for, the runs and the time are that step's.
sql::Rel run_totals(const sql::Rel& runs, const Span& span, const Parameters& parameters) {
  const bool is_one_step = given(parameters, "step").has_value();
  sql::Fields totals = sums_of(row_counts);
  totals.push_back({"failures", sql::count_rows(is_failure())});
  totals.push_back({"step_seconds", sql::aggregate("sum", {col("seconds")})});
  const sql::Rel steps = steps_asked(parameters).filter(sql::infix(col("run"), ">=", integer(span.first_run)));
  const sql::Rel joined = runs.join(is_one_step ? sql::JoinKind::Inner : sql::JoinKind::Left,
                                    steps.group({{"of_run", col("run")}}, totals), sql::eq(col("run"), col("of_run")));
  return is_one_step ? joined.with({{"seconds", col("step_seconds")}}) : joined;
}

}  // namespace

std::string runs(const runtime::Context& context, const Parameters& parameters) {
  const Slice slice = slice_of(parameters);
  const sql::Rel newest =
      runs_asked(parameters, slice.offset + slice.limit).sorted({{col("run"), true}}, slice.limit, slice.offset);
  runtime::Runtime runtime(context, runtime::Access::Read);
  const Table table = fetch(runtime.database(), newest);
  std::map<int64_t, Names> steps = steps_of(runtime.database(), table.rows);
  Names objects;
  for (const engine::Row& row : table.rows) {
    json::Members members = members_of(table.columns, row);
    members.emplace_back("steps", json::array(steps[engine::to_integer(row[0])]));
    objects.push_back(json::object(members));
  }
  return json::object({{"runs", json::array(objects)}});
}

std::string activity(const runtime::Context& context, const Parameters& parameters) {
  const sql::Rel recent = runs_in_window(context.clock, parameters);
  runtime::Runtime runtime(context, runtime::Access::Read);
  const Span span = span_of(runtime.database(), recent, context.clock);
  const int64_t length = bucket_seconds(span);
  const sql::Expr start = sql::call("time_bucket", {sql::call("to_seconds", {integer(length)}), col("clock")});
  sql::Fields figures{{"runs", sql::count_rows()},
                      {"failed", sql::count_rows(sql::infix(col("failures"), ">", integer(0)))},
                      {"mean_seconds", sql::aggregate("avg", {col("seconds")})},
                      {"max_seconds", sql::aggregate("max", {col("seconds")})}};
  for (const sql::Field& sum : sums_of(row_counts)) figures.push_back(sum);
  const sql::Rel buckets =
      run_totals(recent, span, parameters).group({{"start", start}}, figures).sorted({{col("start")}});
  return json::object({{"from", json::string(to_text(span.from))},
                       {"to", json::string(to_text(span.to))},
                       {"bucket_seconds", std::to_string(length)},
                       {"buckets", to_json(fetch(runtime.database(), buckets))}});
}

}  // namespace granary::api
