#include "plan/operators/totals.hpp"

#include <algorithm>

#include "plan/derive/running_totals.hpp"
#include "plan/derive/signed_changes.hpp"
#include "plan/operators/merge.hpp"
#include "plan/operators/scope.hpp"
#include "sql/exact.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::col;
using sql::Expr;
using sql::Fields;
using sql::Rel;

const std::string old_prefix = "_old.";
const std::string held_prefix = "_held.";
const std::string existed = old_prefix + "exists";
const std::string net_rows = "_totals.rows";
const std::string is_empty = "_totals.empty";
const std::string in_doubt = "_totals.doubt";

// A model's query as a GROUP BY, and what the table shows of it.
struct Totals {
  Rel groups;      // the Aggregate
  Fields outputs;  // the table's columns, over the Aggregate's
  Fields stored;   // the Aggregate's columns, over the table's
};

bool is_adjustable(const Expr& total, const sql::Type& type) {
  if (total->kind != sql::ExprKind::Aggregate || total->distinct || total->args.size() > 1) return false;
  if (total->name == "sum") return is_exact_sum(type);
  if (sql::is_loose(type) && !type.is(sql::Family::Float)) return false;  // least() takes either of two equals
  return total->name == "count" || total->name == "min" || total->name == "max";
}

std::optional<Totals> totals_of(const BoundModel& model) {
  Totals totals{model.rows, sql::fields_of(model.rows.columns())};
  for (; totals.groups->kind == sql::RelKind::Project; totals.groups = totals.groups->inputs[0]) {
    const sql::Exprs computed = sql::expressions(*totals.groups);
    if (std::ranges::any_of(computed, sql::has_subquery) || std::ranges::any_of(computed, sql::has_unnest)) return {};
    for (sql::Field& output : totals.outputs) output.value = sql::substitute(output.value, totals.groups->fields);
    if (std::ranges::any_of(totals.outputs, sql::is_unwieldy, &sql::Field::value)) return {};
  }
  if (totals.groups->kind != sql::RelKind::Aggregate || totals.groups->group_count != model.layout.key.size())
    return {};
  for (const sql::Field& field : totals.groups->fields) {
    const auto shows = [&](const sql::Field& output) { return sql::equal(output.value, col(field.name)); };
    const auto shown = std::ranges::find_if(totals.outputs, shows);
    if (shown == totals.outputs.end() || sql::has_subquery(field.value)) return {};
    const bool is_group = totals.stored.size() < totals.groups->group_count;
    if (is_group ? !contains(model.layout.key, shown->name)
                 : !is_adjustable(field.value, model.layout.type_of(shown->name)))
      return {};
    totals.stored.push_back({field.name, col(shown->name)});
  }
  return totals;
}

Expr against_zero(const Expr& value, const char* op) {
  return sql::infix(value, op, sql::integer(0));
}

// For each group that the changes touch: its new totals, and whether they can be trusted.
class Adjustment {
 public:
  Adjustment(const Totals& totals, const Layout& layout) : totals_(totals) {
    const Fields& fields = totals.groups->fields;
    for (size_t i = totals.groups->group_count; i < fields.size(); ++i)
      add(fields[i], layout.type_of(totals.stored[i].value->name));
  }

  Rel changes_by_group(const Rel& changes) const {
    const Fields& fields = totals_.groups->fields;
    return changes.group({fields.begin(), fields.begin() + std::ptrdiff_t(totals_.groups->group_count)}, partials_);
  }

  // `by_group` has the columns of changes_by_group() and, after old_prefix, the stored ones.
  Rel applied(const Rel& by_group) const {
    const Expr never_was = sql::all_of({sql::is_null(col(existed)), against_zero(col(net_rows), "=")});
    const Expr gone = row_count_ ? against_zero(row_count_, "=") : never_was;
    sql::Exprs doubts = doubts_;
    if (!row_count_)
      doubts.push_back(
          sql::all_of({against_zero(col(net_rows), "<"), sql::negate(sql::is_true(sql::any_of(signs_of_rows_)))}));
    Fields fields = adjusted_;
    fields.push_back({is_empty, gone});
    fields.push_back({in_doubt, sql::all_of({sql::negate(gone), sql::is_true(sql::any_of(doubts))})});
    return by_group.with(fields);
  }

 private:
  Expr partial(const char* function, const Expr& value, sql::Exprs conditions) {
    std::erase(conditions, nullptr);
    const Expr filter = conditions.empty() ? Expr{} : sql::all_of(conditions);
    partials_.push_back({fmt("_totals.{}", partials_.size()), sql::aggregate(function, {value}, filter)});
    return col(partials_.back().name);
  }

  void add(const sql::Field& total, const sql::Type& type) {
    const sql::ExprNode& function = *total.value;
    const Expr sign = col(sign_column);
    const Expr old = col(old_prefix + total.name);
    const Expr has_value = function.args.empty() ? Expr{} : sql::not_null(function.args[0]);
    const auto plus_old = [&](const Expr& change) {
      return sql::coalesce({sql::infix(old, "+", change), old, change});
    };
    Expr value;
    if (function.name == "count") {
      value = sql::coalesce({plus_old(partial("sum", sign, {function.filter, has_value})), sql::integer(0)});
      if (!function.filter && !has_value) row_count_ = value;
    } else if (function.name == "sum") {
      value = plus_old(partial("sum", sql::infix(sql::cast(function.args[0], type), "*", sign), {function.filter}));
      // A sum of nothing is NULL, not zero.
      const Expr lost = partial("count", sign, {function.filter, has_value, is_removed()});
      doubts_.push_back(sql::all_of({against_zero(lost, ">"), against_zero(value, "=")}));
    } else {
      const auto extreme = [&](const Expr& side) {
        return partial(function.name.c_str(), function.args[0], {function.filter, side});
      };
      const bool is_min = function.name == "min";
      value = sql::call(is_min ? "least" : "greatest", {old, extreme(is_added())});
      doubts_.push_back(sql::infix(extreme(is_removed()), is_min ? "<=" : ">=", value));
    }
    signs_of_rows_.push_back(function.name == "count" || function.name == "sum" ? against_zero(value, "<>")
                                                                                : sql::not_null(value));
    adjusted_.push_back({total.name, sql::cast(value, type)});
  }

  const Totals& totals_;
  Fields partials_{{net_rows, sql::aggregate("sum", {col(sign_column)})}};
  Fields adjusted_;
  sql::Exprs doubts_;
  sql::Exprs signs_of_rows_;  // any of them shows that the group still has a row
  Expr row_count_;
};

void adjust(LoadPlan& plan, Evaluator& evaluator, const LoadRequest& request, const Totals& totals) {
  Stages& stages = plan.stages;
  const BoundModel& model = request.model;
  const SignedChanges changes = signed_changes(evaluator, totals.groups->inputs[0], Netting::AtTheScans);
  plan.escapes = changes.escapes;
  if (!changes.rows) return;
  const Adjustment adjustment(totals, model.layout);
  const Rel touched = stages.store("groups", adjustment.changes_by_group(evaluator.resolve(changes.rows)));
  plan.is_reached = stages.any(touched);

  Names groups;
  Matches by_key;
  for (size_t i = 0; i < totals.groups->group_count; ++i) {
    groups.push_back(totals.stored[i].name);
    by_key.push_back({totals.stored[i].value, col(groups.back()), true});
  }
  // Each group carries its stored row along, so that the table is read once.
  const Rel held = picked(request.table.rows, restriction(stages, touched, by_key));
  Fields carried = held.prefixed(held_prefix)->fields;
  for (const sql::Field& total : totals.stored) carried.push_back({old_prefix + total.name, total.value});
  carried.push_back({existed, sql::boolean(true)});
  const Rel adjusted =
      stages.store("totals", adjustment.applied(touched.join(sql::JoinKind::Left, held.project(carried),
                                                             sql::equal_on(groups, old_prefix, true))));
  const Rel doubtful =
      stages.store("keys", adjusted.filter(stages.any(adjusted, col(in_doubt))).filter(col(in_doubt)).select(groups));
  const Rel settled = adjusted.filter(sql::negate(sql::any_of({col(is_empty), col(in_doubt)}))).project(totals.outputs);
  const Rel recomputed = KeyScope{restriction(stages, doubtful, by_key)}.rows_of(evaluator, model.rows);
  merge_rows(plan, request, adjusted.filter(col(existed)).project(sql::fields_of(held.columns(), held_prefix)),
             either({settled, recomputed.filter(stages.any(doubtful))}, model.rows.columns()));
}

}  // namespace

bool has_adjustable_totals(const BoundModel& model) {
  return model.full_because.empty() && totals_of(model);
}

std::optional<LoadPlan> adjusting_totals(const LoadRequest& request) {
  const std::optional<Totals> totals = totals_of(request.model);
  LoadPlan plan;
  Evaluator evaluator(plan.stages, request.inputs.feeds, Evaluator::Over::Rows);
  if (!totals || !has_signed_changes(evaluator, totals->groups->inputs[0])) return std::nullopt;
  adjust(plan, evaluator, request, *totals);
  return plan;
}

}  // namespace granary::plan
