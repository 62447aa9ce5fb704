#include "cli/run_report.hpp"

#include <algorithm>

#include "cli/console.hpp"

namespace granary::cli {
namespace {

sql::Columns step_columns(const std::string& name, const std::string& rows_read) {
  return {text_column(name),        text_column("status"),    number_column(rows_read),     number_column("inserted"),
          number_column("updated"), number_column("deleted"), number_column("quarantined"), number_column("seconds"),
          text_column("strategy")};
}

engine::Row step_row(const StepResult& step, int decimals) {
  engine::Row row{step.name, std::string(to_text(step.status))};
  for (const int64_t count : {step.rows_read, step.inserted, step.updated, step.deleted, step.quarantined}) {
    row.emplace_back(std::to_string(count));
  }
  row.emplace_back(fmt("{:.{}f}", step.seconds, decimals));
  row.push_back(null_if_empty(step.strategy));
  return row;
}

std::string totals(const RunResult& result) {
  Names parts;
  for (const StepStatus status : {StepStatus::Done, StepStatus::Unchanged, StepStatus::Broken, StepStatus::Stopped}) {
    const auto count = std::ranges::count(result.steps, status, &StepResult::status);
    if (count > 0) parts.push_back(fmt("{} {}", count, to_text(status)));
  }
  return parts.empty() ? "no steps" : join(parts);
}

// "3 rows had drifted: 2 in crm.customers, 1 in crm.cities." None if no table was reconciled.
std::optional<std::string> drift_of(const RunResult& result) {
  std::optional<int64_t> rows;
  Names tables;
  for (const StepResult& step : result.steps) {
    if (step.drifted) rows = rows.value_or(0) + *step.drifted;
    if (step.drifted > 0) tables.push_back(fmt("{} in {}", *step.drifted, step.name));
  }
  if (!rows) return std::nullopt;
  return tables.empty() ? "Nothing had drifted." : fmt("{} had drifted: {}.", counted(*rows, "row"), join(tables));
}

}  // namespace

Table step_table(const RunResult& result) {
  Table table{step_columns("name", "rows_read")};
  table.columns.insert(table.columns.end(), {text_column("reason"), text_column("error")});
  const bool reconciled = drift_of(result).has_value();
  if (reconciled) table.columns.push_back(number_column("drifted"));
  for (const StepResult& step : result.steps) {
    engine::Row& row = table.rows.emplace_back(step_row(step, 6));
    row.insert(row.end(), {null_if_empty(step.reason), null_if_empty(step.error)});
    if (reconciled) row.push_back(step.drifted.transform([](int64_t rows) { return std::to_string(rows); }));
  }
  return table;
}

void print_summary(const RunResult& result, double seconds) {
  Table table{step_columns("step", "read")};
  int64_t quarantined = 0;
  for (const StepResult& step : result.steps) {
    engine::Row& row = table.rows.emplace_back(step_row(step, 2));
    // Blanks for zeros let the eye find what happened.
    std::replace(row.begin() + 2, row.end(), engine::Cell("0"), engine::Cell());
    quarantined += step.quarantined;
  }
  if (!table.rows.empty()) {
    print_table(table, Format::Table);
    print_line("");
  }
  print_line(fmt("Batch {}: {} in {:.2f}s.", result.batch, totals(result), seconds));
  if (const auto drift = drift_of(result)) print_line(*drift);
  if (quarantined > 0) print_line(fmt("{} set aside: see `granary quarantine`.", counted(quarantined, "row")));
}

bool print_failures(const RunResult& result) {
  bool any = false;
  for (const StepResult& step : result.steps) {
    if (step.status != StepStatus::Broken && step.status != StepStatus::Stopped) continue;
    print_note(failure_line(step));
    // With none broken, a stopped model only waits for a source's first rows.
    any = any || step.status == StepStatus::Broken || step.name.starts_with("publish.");
  }
  return any;
}

}  // namespace granary::cli
