#include "plan/derive/parameters.hpp"

#include <algorithm>

#include "plan/calendar/zone.hpp"
#include "plan/derive/dependency.hpp"
#include "sql/print.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::Expr;
using sql::ExprKind;
using sql::JoinKind;
using sql::Rel;
using sql::RelKind;

// As the text of an opaque node has them. In a user's string their quotes would be doubled.
const sql::Exprs& all_parameters() {
  static const sql::Exprs all{sql::cast(sql::text(period_start), "TIMESTAMP"),
                              sql::cast(sql::text(period_start), "DATE"), sql::cast(sql::text(period_end), "TIMESTAMP"),
                              sql::cast(sql::text(period_end), "DATE")};
  return all;
}

// An interval with no months in it, so that adding it undoes subtracting it.
bool is_fixed_length(const Expr& interval) {
  if (!sql::columns_in(interval).empty() || has_parameter(interval) || sql::has_subquery(interval)) return false;
  if (interval->kind == ExprKind::Call)
    return contains({"to_weeks", "to_days", "to_hours", "to_minutes", "to_seconds"}, interval->name);
  if (interval->type != "INTERVAL" || interval->args.empty() || interval->args[0]->kind != ExprKind::Literal)
    return false;
  std::string unit = lower(interval->args[0]->name);
  unit.erase(0, unit.find_first_not_of("0123456789 "));
  return contains({"week", "day", "hour", "minute", "second"},
                  unit.ends_with('s') ? unit.substr(0, unit.size() - 1) : unit);
}

// A comparison as one of just a parameter with a time on the wall clock.
struct Compared {
  bool is_end = false;
  Expr time;
};

std::optional<Compared> compared(const Expr& bound, const Expr& time, const std::string& zone) {
  if (is_parameter(*bound))
    return Compared{bound->args[0]->name == period_end, bound->type == "DATE" ? time : wall_time(time, zone)};
  if (bound->kind == ExprKind::Cast && bound->type == "TIMESTAMP") return compared(bound->args[0], time, zone);
  if (bound->kind == ExprKind::Infix && contains({"+", "-"}, bound->name) && is_fixed_length(bound->args[1]))
    return compared(bound->args[0], sql::infix(time, bound->name == "+" ? "-" : "+", bound->args[1]), zone);
  const Expr midnight = midnight_of(bound);
  return midnight ? compared(midnight, wall_time(time, zone), zone) : std::nullopt;
}

bool is_plain_value(const Expr& value, const Names& columns) {
  const auto needs_context = [](const sql::ExprNode& node) {
    return node.kind == ExprKind::Aggregate || node.kind == ExprKind::Window || node.kind == ExprKind::Variable;
  };
  return sql::reads_only(value, columns) && !has_parameter(value) && !sql::has_subquery(value) &&
         !sql::has_unnest(value) && !sql::any_node(value, needs_context);
}

// Whether `test` compares a row's value, on this side, with a parameter.
bool add_turns(const Expr& test, size_t side, const Names& columns, const Periods& periods, sql::Exprs& points) {
  if (test->kind != ExprKind::Infix || !contains({"<", "<=", ">", ">=", "=", "<>"}, test->name)) return false;
  const Expr& value = test->args[side];
  if (!is_plain_value(value, columns)) return false;
  // It is evaluated for every row here, where the query may have guarded it.
  const Expr time = sql::try_cast(value->kind == ExprKind::Column ? value : sql::call("try", {value}), "TIMESTAMP");
  const auto found = compared(test->args[1 - side], time, periods.timezone);
  if (!found) return false;
  const auto add = [&](const Expr& moment) {
    const Expr holding = period_holding(periods.every, moment);
    const Expr point = found->is_end ? holding : period_after(periods.every, holding);
    if (std::ranges::none_of(points, [&](const Expr& other) { return sql::equal(other, point); }))
      points.push_back(point);
  };
  const Names bound_goes_up = side == 0 ? Names{"<", ">="} : Names{">", "<="};  // a time equal to it counts as later
  if (contains(bound_goes_up, test->name) || test->name == "=" || test->name == "<>") add(found->time);
  if (!contains(bound_goes_up, test->name)) add(just_before(found->time));
  return true;
}

bool find_turns(const Expr& expr, const Names& columns, const Periods& periods, sql::Exprs& points) {
  if (is_parameter(*expr) || (expr->subquery && has_parameter(Rel(expr->subquery)))) return false;
  return add_turns(expr, 0, columns, periods, points) || add_turns(expr, 1, columns, periods, points) ||
         std::ranges::all_of(sql::operands(expr),
                             [&](const Expr& operand) { return find_turns(operand, columns, periods, points); });
}

bool is_filtered_scan(const Rel& rel) {
  return rel->kind == RelKind::Scan || (rel->kind == RelKind::Filter && is_filtered_scan(rel->inputs[0]));
}

Rel sunk(const Rel& rel, const Expr& test) {
  const auto into = [&](size_t index, const Expr& there) {
    std::vector<Rel> inputs = rel->inputs;
    inputs[index] = sunk(inputs[index], there);
    return sql::with_inputs(rel, inputs);
  };
  if (rel->kind == RelKind::Filter && !is_filtered_scan(rel)) return into(0, test);
  if (rel->kind == RelKind::Project && rel->outer.empty()) {
    const Expr below = sql::substitute(test, rel->fields);
    if (!sql::is_unwieldy(below) && !sql::has_subquery(below) && !sql::has_unnest(below)) return into(0, below);
  }
  if (rel->kind == RelKind::Join && sql::reads_only(test, rel->inputs[0].columns())) return into(0, test);
  if (is_plain_inner_join(rel) && sql::reads_only(test, rel->inputs[1].columns())) return into(1, test);
  return rel.filter(test);
}

// Takes from `tests` those that can be sunk into `rows`. Those that turn go first, and leave the others fewer periods.
Rel with_tests(Rel rows, sql::Exprs& tests) {
  for (const bool must_turn : {true, false}) {
    std::erase_if(tests, [&](const Expr& test) {
      if (!has_parameter(test) || sql::has_subquery(test) || !sql::reads_only(test, rows.columns())) return false;
      if (must_turn && !turning_points({test}, rows.columns(), {})) return false;
      rows = sunk(rows, test);
      return true;
    });
  }
  return rows;
}

}  // namespace

bool is_parameter(const sql::ExprNode& node) {
  return node.kind == ExprKind::Cast && node.args[0]->kind == ExprKind::Literal &&
         (node.args[0]->name == period_start || node.args[0]->name == period_end);
}

bool has_parameter(const Expr& expr) {
  return sql::any_node(expr, [](const sql::ExprNode& node) {
    return is_parameter(node) || (node.subquery && has_parameter(Rel(node.subquery)));
  });
}

bool has_parameter(const Rel& rel) {
  return sql::any_node(rel, [](const sql::RelNode& node) {
    const auto is_in_text = [&](const Expr& parameter) { return node.text.contains(sql::to_duckdb(parameter)); };
    if (node.kind == RelKind::Opaque) return std::ranges::any_of(all_parameters(), is_in_text);
    return std::ranges::any_of(sql::expressions(node), [](const Expr& e) { return sql::any_node(e, is_parameter); });
  });
}

Expr in_period(const Expr& expr, const Periods& periods, const Expr& start) {
  if (is_parameter(*expr)) {
    const Expr midnight = expr->args[0]->name == period_end ? period_after(periods.every, start) : start;
    return sql::cast(expr->type == "TIMESTAMP" ? start_of_day(midnight, periods.timezone) : midnight, expr->type);
  }
  Expr mapped = sql::map_operands(expr, [&](const Expr& operand) { return in_period(operand, periods, start); });
  if (!mapped->subquery) return mapped;
  return sql::with_subquery(mapped, in_period(Rel(mapped->subquery), periods, start));
}

Rel in_period(const Rel& rel, const Periods& periods, const Expr& start) {
  sql::RelNode node = *sql::map_expressions(rel, [&](const Expr& expr) { return in_period(expr, periods, start); });
  for (Rel& input : node.inputs) input = in_period(input, periods, start);
  for (const Expr& parameter : node.kind == RelKind::Opaque ? all_parameters() : sql::Exprs{}) {
    const std::string written = sql::to_duckdb(parameter);
    for (size_t at = 0; (at = node.text.find(written, at)) != std::string::npos;)
      node.text.replace(at, written.size(), sql::to_duckdb(in_period(parameter, periods, start)));
  }
  return sql::make(std::move(node));
}

std::optional<sql::Exprs> turning_points(const sql::Exprs& exprs, const Names& columns, const Periods& periods) {
  sql::Exprs points;
  const auto turns = [&](const Expr& expr) { return find_turns(expr, columns, periods, points); };
  return std::ranges::all_of(exprs, turns) ? std::optional(points) : std::nullopt;
}

Rel sink_period_tests(const Rel& rel) {
  Rel result = sql::map_children(rel, sink_period_tests);
  if (!result->condition || !has_parameter(result->condition)) return result;
  sql::Exprs tests = sql::conjuncts(result->condition);
  Rel left = result->inputs[0];
  if (result->kind == RelKind::Filter) {
    // The other tests come first, since they may leave far fewer rows to follow through time.
    const auto others = std::ranges::stable_partition(tests, [&](const Expr& test) {
      return has_parameter(test) || sql::has_subquery(test) || !sql::reads_only(test, left.columns());
    });
    left = left.filter(sql::all_of({others.begin(), others.end()}));
    tests.erase(others.begin(), others.end());
    left = with_tests(left, tests);
    return left.filter(sql::all_of(tests));
  }
  if (is_lateral(result)) return result;
  if (result->join == JoinKind::Inner) left = with_tests(left, tests);
  const Rel right = with_tests(result->inputs[1], tests);
  return left.join(result->join, right, sql::all_of(tests));
}

}  // namespace granary::plan
