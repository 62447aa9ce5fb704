#include "load/kinds/periodic.hpp"

#include <algorithm>

#include "load/operators/history.hpp"
#include "plan/calendar/zone.hpp"
#include "sql/exact.hpp"
#include "sql/walk.hpp"

namespace granary::load {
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
  node.fields.push_back({plan::sign_column, col(plan::sign_column)});
  return sql::make(std::move(node));
}

class PeriodicLoad {
 public:
  PeriodicLoad(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Inputs& inputs,
               const project::Periodic& periodic)
      : scratch_(scratch),
        model_(model),
        inputs_(inputs),
        periodic_(periodic),
        all_{periodic.every, model.layout.timezone, plan::period_holding(periodic.every, periodic.since),
             plan::period_holding(periodic.every, inputs.clock.local)} {
    if (const std::optional<Duration>& keep = model.node->model->keep; keep && model.layout.time_spans) {
      // A day's slack covers any time zone. The rows themselves are tested later.
      const Instant oldest = inputs.clock.utc - *keep - std::chrono::days(1);
      all_.first = std::max(all_.first, plan::period_holding(periodic.every, oldest));
    }
    for (const auto& [table, feed] : inputs.feeds)
      feeds_[table] = periodic.as_of_now ? feed.mapped(plan::for_all_time) : feed;
  }

  Instant last_period() const { return all_.last; }

  Rel everything() {
    if (all_.first > all_.last) {
      return sql::no_rows(model_.query_columns).with({{plan::period_column, sql::null("DATE")}});
    }
    if (!periodic_.as_of_now) warn_of_missing_history();
    plan::Evaluator evaluator = over(all_);
    return rows_of(evaluator, all_, nullptr);
  }

  // False if nothing has to be computed.
  bool follow_changes(const Draft& draft) {
    const plan::Periods held = between(all_.first, draft.tally.last_period);
    const std::vector<Instant> starts = held.first <= held.last ? run_starts(held) : std::vector<Instant>{};
    for (size_t i = 0; i < starts.size(); ++i) {
      recompute(draft,
                between(starts[i], i + 1 < starts.size() ? plan::period_before(all_.every, starts[i + 1]) : held.last));
    }
    if (const plan::Periods added = between(plan::period_after(all_.every, held.last), all_.last);
        added.first <= added.last) {
      plan::Evaluator evaluator = over(added);
      fresh.push_back(rows_of(evaluator, added, nullptr));
      if (replaced.empty()) replaced.push_back(sql::no_rows(model_.layout.columns));
    }
    return !fresh.empty();
  }

  std::vector<Rel> fresh;
  std::vector<Rel> replaced;
  std::string all_keys_because;

 private:
  plan::Periods between(Instant first, Instant last) const {
    return {all_.every, all_.timezone, std::max(first, all_.first), last};
  }

  plan::Evaluator over(const plan::Periods& periods) const {
    plan::Feeds feeds;
    for (const auto& [table, feed] : feeds_) {
      feeds[table] = periodic_.as_of_now ? feed : feed.mapped([&](const Rel& rows) { return periods.sampled(rows); });
    }
    return {scratch_, std::move(feeds), plan::Evaluator::Over::Histories, periods};
  }

  Rel rows_of(plan::Evaluator& evaluator, const plan::Periods& periods, const plan::Restriction* only) const {
    return query_history(evaluator, model_, only)
        .with({{plan::period_column, sql::cast(periods.each(col(plan::from_column), col(plan::until_column)), "DATE")}})
        .without({plan::from_column, plan::until_column});
  }

  // The periods in which a change of an input starts or ends, as far as the query reads it. In order.
  std::vector<Instant> changed_periods(const plan::Periods& periods) {
    for (auto& [table, feed] : feeds_) {
      if (feed.changes) feed.changes = scratch_.stash("changes", plan::with_stored_keys(scratch_, feed.changes)).rows;
    }
    const plan::Evaluator evaluator = over(periods);
    const auto changes_of = [&](const sql::TableName& table) { return evaluator.changed_feed(table)->changes; };
    std::vector<Rel> leaves;
    find_leaves(model_.rows, leaves);
    std::vector<Rel> moments;
    for (const Rel& leaf : leaves) {
      if (!evaluator.may_change(leaf)) continue;
      const Rel rows = plan::timeline(scratch_, over_changes(leaf), changes_of, periods);
      const Rel ends = rows.filter(sql::infix(col(plan::until_column), "<", plan::end_of_time()))
                           .with({{plan::from_column, col(plan::until_column)},
                                  {plan::sign_column, sql::infix(sql::integer(0), "-", col(plan::sign_column))}});
      sql::Columns read{{plan::from_column}};
      const Rel scan = sql::scans(leaf).front();
      for (const sql::Field& field : scan->fields) read.push_back({field.name, field.value->type});
      moments.push_back(
          plan::netted(sql::union_all({rows, ends}), sql::typed_fields(read)).select({plan::from_column}));
    }
    if (moments.empty()) return {};
    const engine::Scratch stored = scratch_.stash(
        "periods", sql::union_all(moments).group({{plan::period_column, periods.start_of(col(plan::from_column))}}));
    std::vector<Instant> found;
    for (const engine::Row& row : scratch_.engine().query(stored.rows.sorted({{col(plan::period_column)}})))
      found.push_back(parse_instant(row[0].value_or("")).value_or(periods.first));
    if (found.empty() && stored.count > 0) found = {periods.first};  // an engine that only records
    return found;
  }

  // The changed periods are taken in a few runs, each far shorter than the one before, and each with its own keys.
  // Otherwise one late row would take all the keys that changed today back to its period.
  std::vector<Instant> run_starts(const plan::Periods& held) {
    constexpr int shrinking = 8;
    std::vector<Instant> changed;
    try {
      changed = changed_periods(held);
    } catch (const engine::SqlError&) {
      return {held.first};  // a filter can fail on old rows
    }
    const Instant end = plan::period_after(held.every, held.last);
    std::vector<Instant> starts;
    for (const Instant period : changed) {
      if (starts.empty() || (end - period) * shrinking <= end - starts.back()) starts.push_back(period);
    }
    return starts;
  }

  void recompute(const Draft& draft, const plan::Periods& periods) {
    const auto day = [](Instant start) { return sql::cast(sql::instant(start), "DATE"); };
    const Rel held = draft.rows().filter(sql::all_of({sql::infix(col(plan::period_column), ">=", day(periods.first)),
                                                      sql::infix(col(plan::period_column), "<=", day(periods.last))}));
    plan::Evaluator evaluator = over(periods);
    const auto compute = [&](const plan::Restriction* only) {
      fresh.push_back(rows_of(evaluator, periods, only));
      replaced.push_back(only != nullptr ? plan::picked(held, *only) : held);
    };
    const std::string obstacle = through_pipe(evaluator, model_, [&](const plan::AffectedKeys& keys) {
      compute(&keys.restriction);
      return true;
    });
    if (obstacle.empty()) return;
    all_keys_because = obstacle;
    compute(nullptr);
  }

  void warn_of_missing_history() const {
    const Instant since = plan::period_holding(project::Period::Day, periodic_.since);
    for (const auto& [table, history] : inputs_.recorded) {
      const Expr start = sql::aggregate("min", {col(plan::from_column)});
      const std::string day =
          scratch_.summary(history, {sql::cast(plan::wall_time(start, all_.timezone), "DATE")})[0].value_or("");
      if (parse_instant(day).value_or(since) <= since) continue;
      scratch_.warn(fmt(
          "`since` is earlier than the history of {}, which starts on {}; before that it counts as {}", table.text(),
          day, std::ranges::contains(inputs_.undated, table) ? "its opening balance, if it has one" : "empty"));
    }
  }

  engine::ScratchSpace& scratch_;
  const plan::BoundModel& model_;
  const Inputs& inputs_;
  const project::Periodic& periodic_;
  plan::Periods all_;
  plan::Feeds feeds_;  // as histories of instants
};

}  // namespace

Outcome refresh_periods(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Inputs& inputs,
                        Draft& draft, const Merge& merge) {
  PeriodicLoad load(scratch, model, inputs, model.node->model->periodic.value());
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

}  // namespace granary::load
