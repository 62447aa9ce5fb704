#include "analysis/periods.hpp"

#include <algorithm>

#include "plan/layout.hpp"
#include "plan/periods.hpp"

namespace granary::analysis {
namespace {

using project::Role;

std::string period_column(const project::Project& project, const Subject& subject) {
  const project::Model& fact = *subject.fact;
  if (fact.periodic) return plan::period_column;
  if (fact.time) return fact.time->value;
  for (const Role& role : fact.roles) {
    if (is_on_dates(project, role)) return role.by.front().value;
  }
  const auto is_last = [](const Part& part) { return part.measure->kind == project::MeasureKind::Last; };
  const Text& name = std::ranges::find_if(subject.parts, is_last)->measure->name;
  throw invalid(name.where,
                fmt("the measure '{}' takes the latest period, and {} has no periods", name.value, fact.name.text()),
                "make the fact periodic, or give it a 'time' or a role on a date dimension");
}

}  // namespace

Periods::Periods(const project::Project& project, const Subject& subject)
    : column_{{period_column(project, subject)}}, columns_(column_.path) {
  const project::Model& fact = *subject.fact;
  const auto is_by_period = [&](const Role& role) {
    return role.by.size() == 1 && same_name(role.by.front().value, column_.text());
  };
  const auto is_calendar = [&](const Role& role) { return is_by_period(role) && is_on_dates(project, role); };
  // Beside a date role by the period, another one is a member's own date, unless the query could derive it from the
  // period's bounds.
  const bool all_dates_count = std::ranges::none_of(fact.roles, is_calendar) || fact.sql.value.contains("$period_");
  for (const Role& role : fact.roles) {
    if (!is_by_period(role) && !(all_dates_count && is_on_dates(project, role))) continue;
    roles_.push_back(role.name.value);
    columns_.insert(columns_.end(), {role.by.front().value, plan::role_column(role.name.value)});
  }
}

bool Periods::is_date(const Attribute& attribute) const {
  return find_name(attribute.path.size() == 1 ? columns_ : roles_, attribute.path.front()).has_value();
}

Names Periods::dates_among(const Attributes& attributes) const {
  Names ids;
  for (const Attribute& attribute : attributes) {
    if (is_date(attribute)) ids.push_back(attribute.id());
  }
  return ids;
}

}  // namespace granary::analysis
