#include "compile/tables/periodic.hpp"

#include <algorithm>

#include "compile/tables/history.hpp"
#include "compile/zone.hpp"
#include "sql/exact.hpp"
#include "sql/walk.hpp"

namespace granary::compile {
namespace {

using sql::col;
using sql::Expr;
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

class PeriodicLoad {
 public:
  PeriodicLoad(Workbench& bench, const BoundModel& model, const Inputs& inputs, const project::Periodic& periodic)
      : bench_(bench),
        model_(model),
        inputs_(inputs),
        periodic_(periodic),
        all_{periodic.every, model.layout.timezone, period_holding(periodic.every, periodic.since),
             period_holding(periodic.every, inputs.clock.local)} {
    if (const std::optional<Duration>& keep = model.node->model->keep; keep && model.layout.time_spans) {
      // A day's slack covers any time zone. The rows themselves are tested later.
      const Instant oldest = inputs.clock.utc - *keep - std::chrono::days(1);
      all_.first = std::max(all_.first, period_holding(periodic.every, oldest));
    }
    for (const auto& [table, feed] : inputs.feeds)
      feeds_[table] = periodic.as_of_now ? feed.mapped(for_all_time) : feed;
  }

  Instant last_period() const { return all_.last; }

  Rel everything() {
    if (all_.first > all_.last) {
      return sql::no_rows(model_.query_columns).with({{period_column, sql::null("DATE")}});
    }
    if (!periodic_.as_of_now) warn_of_missing_history();
    Evaluator evaluator = over(all_);
    return rows_of(evaluator, all_, nullptr);
  }

  // False if nothing has to be computed.
  bool follow_changes(const Draft& draft) {
    const Periods held = between(all_.first, draft.tally.last_period);
    const std::vector<Instant> starts = held.first <= held.last ? run_starts(held) : std::vector<Instant>{};
    for (size_t i = 0; i < starts.size(); ++i) {
      recompute(draft,
                between(starts[i], i + 1 < starts.size() ? period_before(all_.every, starts[i + 1]) : held.last));
    }
    if (const Periods added = between(period_after(all_.every, held.last), all_.last); added.first <= added.last) {
      Evaluator evaluator = over(added);
      fresh.push_back(rows_of(evaluator, added, nullptr));
      if (replaced.empty()) replaced.push_back(sql::no_rows(model_.layout.columns));
    }
    return !fresh.empty();
  }

  std::vector<Rel> fresh;
  std::vector<Rel> replaced;
  std::string all_keys_because;

 private:
  Periods between(Instant first, Instant last) const {
    return {all_.every, all_.timezone, std::max(first, all_.first), last};
  }

  Evaluator over(const Periods& periods) const {
    Feeds feeds;
    for (const auto& [table, feed] : feeds_) {
      feeds[table] = periodic_.as_of_now ? feed : feed.mapped([&](const Rel& rows) { return periods.sampled(rows); });
    }
    return {bench_, std::move(feeds), Evaluator::Over::Histories, periods};
  }

  Rel rows_of(Evaluator& evaluator, const Periods& periods, const Restriction* only) const {
    return query_history(evaluator, model_, only)
        .with({{period_column, sql::cast(periods.each(col(from_column), col(until_column)), "DATE")}})
        .without({from_column, until_column});
  }

  // The periods in which a change of an input starts or ends, as far as the query reads it. In order.
  std::vector<Instant> changed_periods(const Periods& periods) {
    for (auto& [table, feed] : feeds_) {
      if (feed.changes) feed.changes = bench_.stash("changes", with_stored_keys(bench_, feed.changes)).rows;
    }
    const Evaluator evaluator = over(periods);
    const auto changes_of = [&](const sql::TableName& table) { return evaluator.changed_feed(table)->changes; };
    std::vector<Rel> leaves;
    find_leaves(model_.rows, leaves);
    std::vector<Rel> moments;
    for (const Rel& leaf : leaves) {
      if (!evaluator.may_change(leaf)) continue;
      const Rel rows = timeline(bench_, over_changes(leaf), changes_of, periods);
      const Rel ends = rows.filter(sql::infix(col(until_column), "<", end_of_time()))
                           .with({{from_column, col(until_column)},
                                  {sign_column, sql::infix(sql::integer(0), "-", col(sign_column))}});
      sql::Columns read{{from_column}};
      const Rel scan = sql::scans(leaf).front();
      for (const sql::Field& field : scan->fields) read.push_back({field.name, field.value->type});
      moments.push_back(netted(sql::union_all({rows, ends}), sql::typed_fields(read)).select({from_column}));
    }
    if (moments.empty()) return {};
    const engine::Scratch stored =
        bench_.stash("periods", sql::union_all(moments).group({{period_column, periods.start_of(col(from_column))}}));
    std::vector<Instant> found;
    for (const engine::Row& row : bench_.engine().query(stored.rows.sorted({{col(period_column)}})))
      found.push_back(parse_instant(row[0].value_or("")).value_or(periods.first));
    if (found.empty() && stored.count > 0) found = {periods.first};  // an engine that only records
    return found;
  }

  // The changed periods are taken in a few runs, each far shorter than the one before, and each with its own keys.
  // Otherwise one late row would take all the keys that changed today back to its period.
  std::vector<Instant> run_starts(const Periods& held) {
    constexpr int shrinking = 8;
    std::vector<Instant> changed;
    try {
      changed = changed_periods(held);
    } catch (const engine::SqlError&) {
      return {held.first};  // a filter can fail on old rows
    }
    const Instant end = period_after(held.every, held.last);
    std::vector<Instant> starts;
    for (const Instant period : changed) {
      if (starts.empty() || (end - period) * shrinking <= end - starts.back()) starts.push_back(period);
    }
    return starts;
  }

  void recompute(const Draft& draft, const Periods& periods) {
    const auto day = [](Instant start) { return sql::cast(sql::instant(start), "DATE"); };
    const Rel held = draft.rows().filter(sql::all_of({sql::infix(col(period_column), ">=", day(periods.first)),
                                                      sql::infix(col(period_column), "<=", day(periods.last))}));
    Evaluator evaluator = over(periods);
    const auto compute = [&](const Restriction* only) {
      fresh.push_back(rows_of(evaluator, periods, only));
      replaced.push_back(only != nullptr ? picked(held, *only) : held);
    };
    const std::string obstacle = through_pipe(evaluator, model_, [&](const AffectedKeys& keys) {
      compute(&keys.restriction);
      return true;
    });
    if (obstacle.empty()) return;
    all_keys_because = obstacle;
    compute(nullptr);
  }

  void warn_of_missing_history() const {
    const Instant since = period_holding(project::Period::Day, periodic_.since);
    for (const auto& [table, history] : inputs_.recorded) {
      const Expr start = sql::aggregate("min", {col(from_column)});
      const std::string day =
          bench_.summary(history, {sql::cast(wall_time(start, all_.timezone), "DATE")})[0].value_or("");
      if (parse_instant(day).value_or(since) <= since) continue;
      bench_.warn(fmt("`since` is earlier than the history of {}, which starts on {}; before that it counts as {}",
                      table.text(), day,
                      std::ranges::contains(inputs_.undated, table) ? "its opening balance, if it has one" : "empty"));
    }
  }

  Workbench& bench_;
  const BoundModel& model_;
  const Inputs& inputs_;
  const project::Periodic& periodic_;
  Periods all_;
  Feeds feeds_;  // as histories of instants
};

}  // namespace

Outcome refresh_periods(Workbench& bench, const BoundModel& model, const Inputs& inputs, Draft& draft,
                        const Merge& merge) {
  PeriodicLoad load(bench, model, inputs, model.node->model->periodic.value());
  Outcome outcome{.reached = true, .full_because = inputs.full_because};
  if (outcome.full_because.empty() && model.node->model->refresh_full) outcome.full_because = model.full_because;
  if (!outcome.full_because.empty()) {
    outcome.rows_computed = merge(load.everything(), {}, draft);
  } else if (load.follow_changes(draft)) {
    outcome.rows_computed = merge(sql::union_all(load.fresh), sql::union_all(load.replaced), draft);
    outcome.full_because = load.all_keys_because;
  } else {
    outcome.reached = false;
  }
  draft.tally.last_period = load.last_period();
  return outcome;
}

}  // namespace granary::compile
