#pragma once

#include "plan/load_plan.hpp"

namespace granary::plan {

// The new rows of some periods and keys, and the stored ones that they replace. Both are trees over the plan's stages.
struct PeriodRows {
  sql::Rel new_rows;  // null if no change can reach them
  sql::Rel old_rows;
};

// The parts from which the load of a periodic snapshot is put together, since the periods that changed decide how many
// it has.
class PeriodicPlans {
 public:
  explicit PeriodicPlans(const LoadRequest& request);

  // At this clock; those of them that the table has; and those that the clock has since reached.
  const Periods& all() const { return all_; }
  Periods held() const { return between(all_.first, request_.table.tally.last_period); }
  Periods added() const { return between(period_after(all_.every, held().last), all_.last); }
  Periods between(Instant first, Instant last) const;

  // The held periods in which a change of an input starts or ends, as far as the query reads it. Null if there can be
  // none.
  sql::Rel changed_periods(Stages& stages);

  // From now on, the inputs' changes are read from what `stored` makes of each.
  void reuse_changes(const std::function<sql::Rel(const sql::Rel&)>& stored);

  // By Method::Keys or Method::All.
  PeriodRows rows_of(LoadPlan& plan, const Periods& periods, Method method) const;

  // A load that takes all the periods in one run.
  std::optional<LoadPlan> at_once(Method method) const;

 private:
  Evaluator over(Stages& stages, const Feeds& feeds, const Periods& periods) const;

  const LoadRequest& request_;
  project::Periodic periodic_;
  Periods all_;
  Feeds feeds_;   // as histories of instants
  Feeds staged_;  // the same, with their changes as stages of changed_periods()
};

}  // namespace granary::plan
