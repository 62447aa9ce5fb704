#include "api/impact.hpp"

#include "api/cells.hpp"
#include "base/json.hpp"

namespace granary::api {

using analysis::Fate;
using analysis::Impact;
using analysis::ReportImpact;
using analysis::StepImpact;

Names steps_that_are(const Impact& impact, Fate fate) {
  Names names;
  for (const StepImpact& step : impact.steps) {
    if (step.fate == fate) names.push_back(step.name);
  }
  return names;
}

Names reports_that(const Impact& impact, bool ReportImpact::* flag) {
  Names names;
  for (const ReportImpact& report : impact.reports) {
    if (report.*flag) names.push_back(report.name);
  }
  return names;
}

std::string to_json(const Impact& impact) {
  json::Members lineage;
  json::Members named_by;
  Names steered;
  for (const StepImpact& step : impact.steps) {
    if (!step.columns.empty()) lineage.emplace_back(step.name, json::strings(step.columns));
    if (step.fate == Fate::Broken) named_by.emplace_back(step.name, json::string(step.named_by));
    if (step.steers) steered.push_back(step.name);
  }
  return json::object({{"table", json::string(impact.table)},
                       {"column", json::string(impact.column)},
                       {"owner", text_or_null(impact.owner)},
                       {"broken", json::strings(steps_that_are(impact, Fate::Broken))},
                       {"stopped", json::strings(steps_that_are(impact, Fate::Stopped))},
                       {"intact", json::strings(steps_that_are(impact, Fate::Intact))},
                       {"reports_dropped", json::strings(reports_that(impact, &ReportImpact::is_dropped))},
                       {"reports_broken_live", json::strings(reports_that(impact, &ReportImpact::is_broken_live))},
                       {"lineage", json::object(lineage)},
                       {"named_by", json::object(named_by)},
                       {"steered", json::strings(steered)}});
}

}  // namespace granary::api
