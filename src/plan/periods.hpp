#pragma once

#include "project/model.hpp"
#include "sql/rel.hpp"

// The periods of a periodic snapshot. Each is known by its start on the wall clock of the project's time zone.
namespace granary::plan {

inline const std::string period_column = "period";

Instant period_holding(project::Period every, Instant wall_time);
Instant period_after(project::Period every, Instant start);
Instant period_before(project::Period every, Instant start);

sql::Expr period_holding(project::Period every, const sql::Expr& wall_time);
sql::Expr period_after(project::Period every, const sql::Expr& start);

// A run of periods, as the time of a history: a row holds from one period until another. The beginning of time stands
// for the first, and the end of time for the one after the last.
struct Periods {
  project::Period every = project::Period::Day;
  std::string timezone;
  Instant first;
  Instant last;

  // A history of instants as one of periods. A row holds for those at whose last instant it held.
  sql::Rel sampled(const sql::Rel& history) const;

  // The start of any period as a bound of such a history, and the period that a row's first bound stands for.
  sql::Expr as_bound(const sql::Expr& start) const;
  sql::Expr start_of(const sql::Expr& from) const;

  // The start of each period between the bounds. It makes a row of each.
  sql::Expr each(const sql::Expr& from, const sql::Expr& until) const;
};

}  // namespace granary::plan
