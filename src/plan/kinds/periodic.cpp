#include "plan/kinds/periodic.hpp"

#include <algorithm>

#include "plan/kinds/fact.hpp"
#include "plan/operators/history.hpp"
#include "sql/exact.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::col;
using sql::Rel;

// Each scan under the filters that stand directly on it.
void find_leaves(const Rel& rel, std::vector<Rel>& leaves) {
  Rel below = rel;
  while (below->kind == sql::RelKind::Filter && below->outer.empty() && !sql::has_subquery(below->condition))
    below = below->inputs[0];
  if (below->kind == sql::RelKind::Scan) {
    leaves.push_back(rel);
    return;
  }
  for (const Rel& child : sql::children(rel)) find_leaves(child, leaves);
}

// Those filters over signed changes in place of the scan.
Rel over_changes(const Rel& leaf) {
  if (leaf->kind != sql::RelKind::Scan) return sql::with_inputs(leaf, {over_changes(leaf->inputs[0])});
  sql::RelNode node = *leaf;
  node.fields.push_back({sign_column, col(sign_column)});
  return sql::make(std::move(node));
}

}  // namespace

PeriodicPlans::PeriodicPlans(const LoadRequest& request)
    : request_(request),
      periodic_(request.model.node->model->periodic.value()),
      all_{periodic_.every, request.model.layout.timezone, period_holding(periodic_.every, periodic_.since),
           period_holding(periodic_.every, request.inputs.clock.local)} {
  if (const std::optional<Duration>& keep = request.model.node->model->keep; keep && request.model.layout.time_spans) {
    // A day's slack covers any time zone. The rows themselves are tested later.
    const Instant oldest = request.inputs.clock.utc - *keep - std::chrono::days(1);
    all_.first = std::max(all_.first, period_holding(periodic_.every, oldest));
  }
  for (const auto& [table, feed] : request.inputs.feeds)
    feeds_[table] = periodic_.as_of_now ? feed.mapped(for_all_time) : feed;
}

Periods PeriodicPlans::between(Instant first, Instant last) const {
  return {all_.every, all_.timezone, std::max(first, all_.first), last};
}

Evaluator PeriodicPlans::over(Stages& stages, const Feeds& feeds, const Periods& periods) const {
  Feeds sampled;
  for (const auto& [table, feed] : feeds)
    sampled[table] = periodic_.as_of_now ? feed : feed.mapped([&](const Rel& rows) { return periods.sampled(rows); });
  return {stages, std::move(sampled), Evaluator::Over::Histories, periods};
}

Rel PeriodicPlans::changed_periods(Stages& stages) {
  const Periods periods = held();
  staged_ = feeds_;
  for (auto& [table, feed] : staged_) {
    if (feed.changes) feed.changes = stages.store("changes", with_stored_keys(stages, feed.changes));
  }
  const Evaluator evaluator = over(stages, staged_, periods);
  const auto changes_of = [&](const sql::TableName& table) { return evaluator.changed_feed(table)->changes; };
  std::vector<Rel> leaves;
  find_leaves(request_.model.rows, leaves);
  std::vector<Rel> moments;
  for (const Rel& leaf : leaves) {
    if (!evaluator.may_change(leaf)) continue;
    const Rel rows = timeline(stages, over_changes(leaf), changes_of, periods);
    const Rel ends = rows.filter(sql::infix(col(until_column), "<", end_of_time()))
                         .with({{from_column, col(until_column)},
                                {sign_column, sql::infix(sql::integer(0), "-", col(sign_column))}});
    sql::Columns read{{from_column}};
    const Rel scan = sql::scans(leaf).front();
    for (const sql::Field& field : scan->fields) read.push_back({field.name, field.value->type});
    moments.push_back(netted(sql::union_all({rows, ends}), sql::typed_fields(read)).select({from_column}));
  }
  if (moments.empty()) return {};
  return sql::union_all(moments).group({{period_column, periods.start_of(col(from_column))}});
}

void PeriodicPlans::reuse_changes(const std::function<Rel(const Rel&)>& stored) {
  for (const auto& [table, feed] : staged_) {
    if (feed.changes) feeds_.at(table).changes = stored(feed.changes);
  }
}

PeriodRows PeriodicPlans::rows_of(LoadPlan& plan, const Periods& periods, Method method) const {
  const BoundModel& model = request_.model;
  Evaluator evaluator = over(plan.stages, feeds_, periods);
  const std::optional<KeyScope> scope = scope_of(plan, evaluator, model, method, std::nullopt);
  if (!scope) return {};
  PeriodRows rows{add_history(plan, evaluator, model, model.rows, *scope)
                      .with({{period_column, sql::cast(periods.each(col(from_column), col(until_column)), "DATE")}})
                      .without({from_column, until_column})};
  if (!request_.table.rows) return rows;
  const auto day = [](Instant start) { return sql::cast(sql::instant(start), "DATE"); };
  rows.old_rows = request_.table.rows.filter(sql::all_of({sql::infix(col(period_column), ">=", day(periods.first)),
                                                          sql::infix(col(period_column), "<=", day(periods.last))}));
  if (scope->only) rows.old_rows = scope->among(rows.old_rows);
  return rows;
}

std::optional<LoadPlan> PeriodicPlans::at_once(Method method) const {
  if (method == Method::Changes) return std::nullopt;
  LoadPlan plan;
  PeriodRows rows{sql::no_rows(request_.model.query_columns).with({{period_column, sql::null("DATE")}}),
                  sql::no_rows(request_.model.layout.columns)};
  if (all_.first <= all_.last) rows = rows_of(plan, all_, method);
  if (rows.new_rows) merge_facts(plan, request_, method == Method::All ? Rel{} : rows.old_rows, rows.new_rows);
  return plan;
}

}  // namespace granary::plan
