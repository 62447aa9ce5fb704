#include "catalog/run_log.hpp"

#include <algorithm>

#include "format/tables.hpp"

namespace granary::catalog {
namespace {

using format::runs_table;
using format::steps_table;
using sql::col;
using sql::integer;

sql::Expr duration(double seconds) {
  return sql::literal(fmt("{:.3f}", seconds), "DOUBLE");
}

sql::Expr unless_empty(const std::string& text) {
  return text.empty() ? sql::null("VARCHAR") : sql::text(text);
}

}  // namespace

sql::Rel logged_runs() {
  return runs_table.rows();
}

sql::Rel logged_steps() {
  return steps_table.rows();
}

sql::Statements logged(int64_t run, const std::string& command, Instant clock, double seconds,
                       const RunResult& result) {
  sql::Exprs summary{integer(run), sql::text(command), integer(result.batch), sql::instant(clock), duration(seconds)};
  for (const StepStatus status : {StepStatus::Done, StepStatus::Unchanged, StepStatus::Broken, StepStatus::Stopped}) {
    summary.push_back(integer(std::ranges::count(result.steps, status, &StepResult::status)));
  }
  sql::Statements statements{sql::Insert{runs_table.name, runs_table.values({summary})}};
  std::vector<sql::Exprs> steps;
  for (const StepResult& step : result.steps) {
    if (step.status == StepStatus::Unchanged) continue;
    steps.push_back({integer(run), sql::text(step.name), sql::text(std::string(to_text(step.status))),
                     integer(step.rows_read), integer(step.inserted), integer(step.updated), integer(step.deleted),
                     integer(step.quarantined), duration(step.seconds), unless_empty(step.strategy),
                     unless_empty(step.error)});
  }
  if (!steps.empty()) statements.emplace_back(sql::Insert{steps_table.name, steps_table.values(steps)});
  return statements;
}

sql::Statements unlogged(int64_t run) {
  const sql::Expr is_of_it = sql::eq(col("run"), integer(run));
  return {sql::Delete{runs_table.name, is_of_it}, sql::Delete{steps_table.name, is_of_it}};
}

std::vector<RunReport> last_runs(engine::Engine& engine, int64_t count) {
  std::vector<RunReport> reports;
  // Runs are numbered without gaps, so a long log needn't be sorted.
  const engine::Cell last =
      engine.query(logged_runs().group({}, {{"last", sql::aggregate("max", {col("run")})}})).at(0).at(0);
  if (!last) return reports;
  const sql::Rel recent = logged_runs().filter(sql::infix(col("run"), ">", integer(engine::to_integer(last) - count)));
  for (const engine::Row& row : engine.query(recent.sorted({{.value = col("run"), .descending = true}}))) {
    reports.push_back({.command = row[1].value_or(""),
                       .batch = engine::to_integer(row[2]),
                       .clock = parse_instant(row[3].value_or("")).value_or(Instant{}),
                       .seconds = std::stod(row[4].value_or("0")),
                       .done = engine::to_integer(row[5]),
                       .unchanged = engine::to_integer(row[6]),
                       .broken = engine::to_integer(row[7]),
                       .stopped = engine::to_integer(row[8])});
  }
  return reports;
}

}  // namespace granary::catalog
