#include "project/read_report.hpp"

#include <cmath>

#include "base/number.hpp"
#include "project/files.hpp"

namespace granary::project {
namespace {

const SourceTable& source_table(const Project& project, const Text& name) {
  Names known;
  for (const Source& source : project.sources) {
    for (const SourceTable& table : source.tables) {
      if (same_name(table.name.text(), name.value)) return table;
      known.push_back(table.name.text());
    }
  }
  throw invalid(name.where, fmt("there is no source table '{}'", name.value), suggestion(name.value, known));
}

Window read_window(const Setting& entry, const Project& project) {
  const SourceTable& table = source_table(project, entry.key());
  if (!table.changed_at) {
    throw invalid(entry.key().where, fmt("a window goes by 'changed_at', and {} has none", table.name.text()),
                  "give the table a 'changed_at', or remove the window to read it whole");
  }
  return {table.name, entry.duration(), entry.key().where};
}

double read_frequency(const Setting& setting) {
  const Text text = setting.text();
  const auto value = parse_number<double>(text.value);
  if (!value || !std::isfinite(*value) || *value < 0) {
    throw invalid(text.where, fmt("'{}' is not a number of runs", text.value), "write it like 48, or 0.5");
  }
  return *value;
}

}  // namespace

Report read_report(const Setting& entry, const Project& project) {
  const Settings settings = entry.settings("a report", {"sql", "live", "windows", "freshness", "runs_per_day"});
  const Setting& sql = settings.require("sql", "give it a SELECT on the warehouse, or the path of a .sql file");
  Report report{.name = entry.key(), .sql = resolve_sql(project.folder, sql.text())};
  if (const auto live = settings.text("live")) report.live = resolve_sql(project.folder, *live);
  if (!report.live) settings.refuse({"windows"}, "a report without 'live'");
  for (const Setting& window : settings.named("windows")) report.windows.push_back(read_window(window, project));
  if (const Setting* freshness = settings.find("freshness")) report.freshness = freshness->duration();
  if (const Setting* runs = settings.find("runs_per_day")) report.runs_per_day = read_frequency(*runs);
  return report;
}

}  // namespace granary::project
