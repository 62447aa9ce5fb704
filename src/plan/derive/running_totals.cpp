#include "plan/derive/running_totals.hpp"

#include <algorithm>

#include "plan/feed.hpp"

namespace granary::plan {
namespace {

using sql::col;
using sql::Expr;
using sql::Fields;
using sql::Rel;

bool has_shortcut(engine::ScratchSpace& scratch, const Rel& aggregate, Floats floats) {
  Names sums;
  for (size_t i = aggregate->group_count; i < aggregate->fields.size(); ++i) {
    const sql::ExprNode& total = *aggregate->fields[i].value;
    if (total.kind != sql::ExprKind::Aggregate || total.distinct || total.args.size() > 1) return false;
    if (!contains({"count", "sum", "avg", "min", "max"}, total.name)) return false;
    if (total.name == "sum" || total.name == "avg") sums.push_back(aggregate->fields[i].name);
  }
  return sums.empty() ||
         std::ranges::all_of(scratch.engine().describe(aggregate.select(sums)), [&](const sql::Column& sum) {
           return is_exact_sum(sum.type) || (sum.type == "DOUBLE" && floats == Floats::MayRound);
         });
}

// The aggregates are split into parts, each of which can be taken over some rows and then merged.
class RunningTotals {
 public:
  RunningTotals(engine::ScratchSpace& scratch, const Rel& aggregate, const Timed& input)
      : scratch_(scratch), aggregate_(aggregate), from_(input.from), until_(input.until) {
    Fields groups(aggregate->fields.begin(), aggregate->fields.begin() + std::ptrdiff_t(aggregate->group_count));
    for (const sql::Field& group : groups) keys_.push_back(group.name);
    rows_ = part(sql::count_rows());
    for (size_t i = keys_.size(); i < aggregate->fields.size(); ++i) add(aggregate->fields[i]);
    groups.insert(groups.end(), {{from_, col(from_)}, {until_, col(until_)}});
    parts_by_interval_ = scratch.stash("totals", input.rows.group(groups, parts_)).rows;
  }

  Timed history(const ByCutting& by_cutting) {
    const Rel& all = parts_by_interval_;
    const Rel ended = all.filter(sql::infix(col(until_), "<", end_of_time()));
    if (scratch_.engine().query(ended.first(1)).empty()) return {finished(running(all), results_), from_, until_};
    if (is_reversible()) {
      Fields taken_back{{from_, col(until_)}};
      for (const sql::Field& part : parts_)
        taken_back.push_back({part.name, sql::infix(sql::integer(0), "-", col(part.name))});
      Rel totals = running(sql::union_all({all, ended.with(taken_back)}), true);
      if (!keys_.empty()) totals = totals.filter(sql::infix(rows_, ">", sql::integer(0)));
      return {finished(totals, results_after_loss_), from_, until_};
    }
    // An extreme can't be taken back, nor a float exactly, so the groups that have lost a row are cut after all.
    const auto groups = [&](sql::JoinKind kind) { return sql::matching(kind, all, ended, keys_, true); };
    const Rel eventful = keys_.empty() ? all : groups(sql::JoinKind::Semi);
    const Timed cut = by_cutting(eventful.group(sql::fields_of(keys_), merges_), {eventful, from_, until_});
    std::vector<Rel> branches{finished(cut.rows.with({{from_, col(cut.from)}, {until_, col(cut.until)}}), results_)};
    if (!keys_.empty()) branches.push_back(finished(running(groups(sql::JoinKind::Anti)), results_));
    return {sql::union_all(branches), from_, until_};
  }

 private:
  Expr part(const Expr& total) {
    const std::string name = scratch_.fresh("part");
    parts_.push_back({name, total});
    merges_.push_back({name, sql::aggregate(total->name == "count" ? "sum" : total->name, {col(name)})});
    return col(name);
  }

  void add(const sql::Field& field) {
    const sql::ExprNode& total = *field.value;
    Expr result = part(sql::aggregate(total.name == "avg" ? "sum" : total.name, total.args, total.filter));
    if (total.name == "count") result = sql::cast(sql::coalesce({result, sql::integer(0)}), "BIGINT");
    Expr after_loss = result;
    if (total.name == "sum" || total.name == "avg") {
      const Expr terms = part(sql::aggregate("count", total.args, total.filter));
      if (total.name == "avg") result = sql::infix(sql::cast(result, "DOUBLE"), "/", sql::cast(terms, "DOUBLE"));
      // A sum of nothing is NULL, not zero.
      after_loss = sql::if_else(sql::infix(terms, ">", sql::integer(0)), result, sql::null());
    }
    results_.push_back({field.name, result});
    results_after_loss_.push_back({field.name, after_loss});
  }

  bool is_reversible() {
    const sql::Columns columns = scratch_.engine().describe(parts_by_interval_);
    return std::ranges::all_of(parts_, [&](const sql::Field& part) {
      return part.value->name == "count" ||
             (part.value->name == "sum" && is_exact_sum(sql::find_column(columns, part.name)->type));
    });
  }

  // Each part merged over all the changes so far. `repeats` says that a group may have several changes at one instant.
  Rel running(Rel changes, bool repeats = false) const {
    changes = changes.without({until_});
    if (keys_.empty()) {
      // With no groups there is a row even before the first change.
      Fields nothing{{from_, beginning_of_time()}};
      for (const sql::Field& part : parts_) nothing.push_back({part.name, sql::null()});
      changes = sql::union_all({changes, sql::unit().project(nothing)});
    }
    if (repeats || keys_.empty()) changes = changes.group(sql::fields_of(concat(keys_, {from_})), merges_);
    const std::string prefix = "_running.";
    const Expr next = sql::call("lead", {col(from_), sql::integer(1), end_of_time()});
    Fields windows{{until_, sql::over(next, sql::cols(keys_), {{col(from_)}})}};
    Fields totals;
    for (const sql::Field& merge : merges_) {
      windows.push_back(
          {prefix + merge.name, sql::over(merge.value, sql::cols(keys_), {{col(from_)}}, sql::rows_so_far())});
      totals.push_back({merge.name, col(windows.back().name)});
    }
    return changes.window(windows).with(totals);
  }

  Rel finished(const Rel& merged, const Fields& results) const {
    return merged.with(results).select(concat(aggregate_.columns(), {from_, until_}));
  }

  engine::ScratchSpace& scratch_;
  const Rel& aggregate_;
  std::string from_;
  std::string until_;
  Names keys_;
  Fields parts_;
  Fields merges_;
  Expr rows_;
  Fields results_;             // over the merged parts
  Fields results_after_loss_;  // the same where rows have been taken back
  Rel parts_by_interval_;
};

}  // namespace

bool is_exact_sum(const std::string& type) {
  return type == "HUGEINT" || type.starts_with("DECIMAL");
}

Timed running_totals(engine::ScratchSpace& scratch, const Rel& aggregate, const Timed& input, Floats floats,
                     const ByCutting& by_cutting) {
  if (!has_shortcut(scratch, aggregate, floats)) return by_cutting(aggregate, input);
  return RunningTotals(scratch, aggregate, input).history(by_cutting);
}

}  // namespace granary::plan
