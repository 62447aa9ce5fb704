#include <algorithm>
#include <utility>

#include "engine/engine.hpp"
#include "plan/calendar/rewriter.hpp"
#include "plan/derive/parameters.hpp"
#include "sql/print.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::Expr;
using sql::ExprKind;

const sql::Type no_type = "\"NULL\"";

bool holds_zone(const sql::Type& type) {
  return type.has_zone() || std::ranges::any_of(type.parts(), holds_zone);
}

// A date or a time of day with no zone, or a list of them.
bool is_part_of_day(const sql::Type& type) {
  const sql::Type part = type.element();
  return part.is(sql::Family::Date) || (part.is(sql::Family::Time) && part != "TIME WITH TIME ZONE");
}

// The node over these arguments. Its own Named and absent ones stay so.
Expr with_arguments(const Expr& expr, const Values& args) {
  sql::ExprNode node = *expr;
  for (size_t i = 0; i < args.size(); ++i) {
    Expr& arg = node.args[i];
    if (!arg || arg->kind != ExprKind::Named) {
      arg = args[i].expr;
    } else if (arg->args[0] != args[i].expr) {
      arg = sql::named(arg->name, args[i].expr);
    }
  }
  return node.args == expr->args ? expr : sql::make(std::move(node));
}

Expr with_body(const Expr& lambda, const Expr& body) {
  sql::ExprNode node = *lambda;
  node.args.back() = body;
  return body == lambda->args.back() ? lambda : sql::make(std::move(node));
}

bool is_test(const sql::ExprNode& node) {
  return node.kind == ExprKind::Postfix || node.kind == ExprKind::InList || node.name.ends_with("DISTINCT FROM") ||
         contains({"AND", "OR", "NOT", "=", "<>", "<", "<=", ">", ">="}, node.name);
}

TimeKind kind_of_interval(const sql::ExprNode& node, Values args) {
  if (contains({"to_hours", "to_minutes", "to_seconds", "to_milliseconds", "to_microseconds"}, node.name))
    return TimeKind::Elapsed;
  if (contains({"-", "subtract"}, node.name) && args[0].is_timestamp()) return TimeKind::Elapsed;
  std::erase_if(args, [](const Value& arg) { return !arg.type.is(sql::Family::Interval); });
  const auto is_elapsed = [](const Value& arg) { return arg.kind == TimeKind::Elapsed; };
  return !args.empty() && std::ranges::all_of(args, is_elapsed) ? TimeKind::Elapsed : TimeKind::None;
}

TimeKind kind_of_result(const sql::ExprNode& node, const Value& result, Values args) {
  if (result.type.is(sql::Family::Interval)) return kind_of_interval(node, args);
  if (!result.holds_times()) return TimeKind::None;
  // The rest only pick among the first one's values, or are what a lambda is given.
  const bool picks = node.kind == ExprKind::Aggregate || node.kind == ExprKind::Window;
  if (picks && !args.empty()) args.resize(1);
  if (node.name.ends_with("transform") || node.name.ends_with("apply")) args = {args.back()};
  if (const TimeKind kind = joint_kind(args); kind != TimeKind::None || result.type.empty()) return kind;
  if (std::ranges::any_of(args, &Value::holds_times)) return TimeKind::None;
  const bool counts_from_epoch = node.name.starts_with("epoch") || (node.name.starts_with("make_") && args.size() == 1);
  const bool reads_utc = node.name.ends_with("strptime") && spelling_of(args.back().expr).ends_with('Z');
  return counts_from_epoch || reads_utc || holds_zone(result.type) ? TimeKind::Instant : TimeKind::Wall;
}

bool is_epoch(const Expr& expr) {
  if (!expr || expr->kind != ExprKind::Call) return false;
  if (contains({"date_part", "datepart"}, expr->name)) return same_name(spelling_of(expr->args[0]), "epoch");
  return expr->name.starts_with("epoch") && expr->args.size() == 1;
}

}  // namespace

// The engine is asked, with a column in the place of each argument but a constant.
sql::Type CalendarRewriter::type_of(const sql::ExprNode& node, const Values& args) {
  if (is_test(node)) return "BOOLEAN";
  sql::Columns columns{{"_row", "INTEGER"}};
  Values stand_ins = args;
  for (Value& arg : stand_ins) {
    if (!arg.expr || arg.expr->kind == ExprKind::Literal) continue;
    if (arg.type.empty()) return {};
    const Expr value =
        arg.type == no_type ? sql::null() : sql::col(columns.emplace_back(fmt("_{}", columns.size()), arg.type).name);
    const bool is_constant = !sql::any_node(arg.expr, [](const sql::ExprNode& part) {
      return part.kind == ExprKind::Column || part.kind == ExprKind::Variable || part.kind >= ExprKind::Aggregate ||
             part.name == "unnest" || is_parameter(part);
    });
    if (!is_constant) arg.expr = arg.expr->kind == ExprKind::Lambda ? with_body(arg.expr, value) : value;
  }
  const Expr shape = sql::make({.kind = node.kind, .name = node.name, .args = node.args, .type = node.type});
  const std::string select =
      sql::to_duckdb(sql::no_rows(columns).project({{"value", with_arguments(shape, stand_ins)}}));
  const auto [known, is_new] = types_.try_emplace(select);
  try {
    if (is_new) known->second = syntax_.describe_text(select).at(0).type;
  } catch (const engine::SqlError&) {  // NOLINT(bugprone-empty-catch): its type stays unknown
  }
  return known->second;
}

Value CalendarRewriter::applied(const Expr& expr, const Values& args) {
  Value result{with_arguments(expr, args), type_of(*expr, args)};
  result.kind = kind_of_result(*expr, result, args);
  result.is_parsed = result.kind == TimeKind::Fixed && std::ranges::any_of(args, &Value::is_parsed);
  result.is_of_named_zone = result.kind == TimeKind::Wall && std::ranges::any_of(args, &Value::is_of_named_zone);
  result.was_zoned = result.kind == TimeKind::Instant && std::ranges::any_of(args, &Value::was_zoned);
  return result;
}

Value CalendarRewriter::column(const Expr& expr, const Values& scope) {
  const auto found = std::ranges::find_if(
      scope, [&](const Value& known) { return known.expr->kind == expr->kind && known.expr->name == expr->name; });
  if (found == scope.end()) return {expr};
  Value value = *found;
  value.expr = expr;
  return value;
}

Value CalendarRewriter::cast(const Expr& expr, const Value& operand) {
  const sql::Type type = type_of(*expr, {{sql::null(), no_type}});
  Value result{.type = type};
  Value source = operand;
  const bool is_literal = !spelling_of(operand.expr).empty();
  if (is_parameter(*expr) || operand.type == type) {
    if (is_parameter(*expr)) source = {operand.expr, type, TimeKind::Instant};
  } else if (is_part_of_day(type)) {
    source = times_.local(operand.is_text_of_instant() ? times_.instant(operand) : operand);
  } else if (type == zoned_type && operand.type.is(sql::Family::Text) && spells_date(expr) && !spells_offset(expr)) {
    source = times_.instant({sql::cast(operand.expr, "TIMESTAMP"), "TIMESTAMP", TimeKind::Wall});
  } else if (type == zoned_type || (result.is_timestamp() && (operand.is_text_of_instant() || spells_offset(expr)))) {
    source = times_.instant(operand, expr->kind == ExprKind::TryCast);
  } else if (result.is_timestamp() && operand.type.is(sql::Family::Text) && !is_literal) {
    return {with_arguments(expr, {operand}), type, TimeKind::Fixed, operand.expr, true};
  } else if (result.is_timestamp() && operand.expr->kind == ExprKind::Literal && spells_instant(expr)) {
    return {expr, type, TimeKind::Fixed};
  }
  result.expr = with_arguments(expr, {source});
  if (result.holds_times()) {
    const bool keeps_kind = source.holds_times() || source.type == no_type || source.kind == TimeKind::Local;
    result.is_parsed = source.is_parsed;
    result.is_of_named_zone = source.is_of_named_zone;
    result.kind = keeps_kind ? source.kind : holds_zone(type) ? TimeKind::Instant : TimeKind::Wall;
  } else if (type.is(sql::Family::Date) && source.kind == TimeKind::Local && !operand.is_parsed) {
    result.kind = TimeKind::Local;
  } else if (type.is(sql::Family::Interval) && is_literal) {
    if (syntax_.query_text("SELECT " + sql::to_duckdb(has_no_days(sql::try_cast(operand.expr, type)))).at(0).at(0) ==
        "true")
      result.kind = TimeKind::Elapsed;
  } else if (type == operand.type || (type.is(sql::Family::Text) && operand.is_instant() && operand.is_timestamp())) {
    result.kind = operand.kind;
  }
  return result;
}

Value CalendarRewriter::subquery(const Expr& expr, Values args, const Values& scope) {
  Rows rows = relation(sql::Rel(expr->subquery), scope);
  for (size_t i = 0; i < args.size(); ++i) {
    Values pair{args[i], rows.columns[i]};
    times_.compare(pair);
    args[i] = pair[0];
    rows.rel = rows.rel.with({{rows.columns[i].expr->name, pair[1].expr}});
  }
  const Expr whole = sql::with_subquery(with_arguments(expr, args), rows.rel);
  if (expr->kind != ExprKind::Scalar) return {whole, "BOOLEAN"};
  Value result = rows.columns.at(0);
  result.expr = whole;
  return result;
}

// Under a named zone, a cast to TIMESTAMPTZ reads what the SQL spelled as it stands.
Value CalendarRewriter::time_to_zone(const Expr& expr, const Values& scope) {
  const bool is_cast = expr->kind == ExprKind::Cast || expr->kind == ExprKind::TryCast;
  if (!is_cast || type_of(*expr, {{sql::null(), no_type}}) != zoned_type) return expression(expr, scope);
  const Value operand = expression(expr->args[0], scope);
  if (operand.kind == TimeKind::Local || operand.expr->kind == ExprKind::Literal) return cast(expr, operand);
  return {with_arguments(expr, {operand}), zoned_type, TimeKind::Instant};
}

// timezone(zone, time), which is also what AT TIME ZONE stands for.
Value CalendarRewriter::in_named_zone(const Expr& expr, const Values& scope) {
  const Value zone = expression(expr->args[0], scope);
  const bool is_utc = contains({"utc", "gmt", "etc/utc"}, lower(spelling_of(zone.expr)));
  Value time = time_to_zone(expr->args[1], scope);
  // The SQL takes it for the instant that it would be in UTC.
  if (time.kind == TimeKind::Local && time.is_timestamp() && (is_utc || time.type == zoned_type))
    time = times_.instant(time);
  if (time.was_zoned && time.type == "TIMESTAMP" && !is_utc)
    time = {sql::cast(time.expr, zoned_type), zoned_type, time.kind};
  const Value call = applied(expr, {zone, time});
  Value result{call.expr, call.type};
  if (result.type == zoned_type) {
    const bool is_spelled = time.is_on_a_wall() || time.is_parsed || spells_date(time.expr);
    result.kind = (time.type.is(sql::Family::Date) ? !is_utc : is_spelled) ? TimeKind::Instant : TimeKind::Fixed;
  } else if (result.holds_times()) {
    result.is_of_named_zone = !is_utc && !result.type.empty();
    result.kind = result.is_of_named_zone ? TimeKind::Wall : TimeKind::Fixed;
  }
  return result;
}

// Two counts of seconds that meet must count on one clock.
Value CalendarRewriter::between_epochs(const Expr& expr, const Values& scope) {
  std::vector<Values> calls;
  for (const Expr& side : expr->args) calls.push_back(arguments(*side, scope));
  const Values ends{calls[0].back(), calls[1].back()};
  const auto is_absolute = [](const Value& end) { return end.is_instant() || end.kind == TimeKind::Local; };
  const bool converts = std::ranges::any_of(ends, is_absolute) && std::ranges::none_of(ends, &Value::is_of_named_zone);
  Values sides;
  for (Values& args : calls) {
    if (converts) args.back() = times_.instant(args.back());
    sides.push_back(applied(expr->args[sides.size()], args));
  }
  return applied(expr, sides);
}

Values CalendarRewriter::arguments(const sql::ExprNode& node, const Values& scope) {
  Values args;
  for (const Expr& arg : node.args) {
    if (!arg || arg->kind != ExprKind::Lambda) {
      args.push_back(arg ? expression(arg->kind == ExprKind::Named ? arg->args[0] : arg, scope) : Value{{}, no_type});
      continue;
    }
    const Value& list = args.at(0);
    const sql::Type element = list.type.element();
    Values inner;
    for (size_t i = 0; i + 1 < arg->args.size(); ++i) {
      const bool is_index = i == (node.name.ends_with("reduce") ? 2U : 1U);
      inner.push_back(is_index ? Value{arg->args[i], "BIGINT"} : Value{arg->args[i], element, list.kind});
    }
    inner.insert(inner.end(), scope.begin(), scope.end());
    const Value body = expression(arg->args.back(), inner);
    args.push_back({with_body(arg, body.expr), body.type, body.kind});
  }
  return args;
}

Value CalendarRewriter::expression(const Expr& expr, const Values& scope) {
  if (expr->kind == ExprKind::Column || expr->kind == ExprKind::Variable) return column(expr, scope);
  if (expr->kind == ExprKind::Literal) return {expr, expr->type.empty() ? "VARCHAR" : expr->type};
  if (expr->kind == ExprKind::Null) return {expr, no_type};
  if (expr->name == "timezone" && expr->args.size() == 2) return in_named_zone(expr, scope);
  if (expr->kind == ExprKind::Infix && expr->args.size() == 2 && std::ranges::all_of(expr->args, is_epoch))
    return between_epochs(expr, scope);
  const Values args = arguments(*expr, scope);
  if (expr->subquery) return subquery(expr, args, scope);
  if (expr->kind == ExprKind::Cast || expr->kind == ExprKind::TryCast) return cast(expr, args[0]);
  // The filter, the partition and the orders.
  sql::ExprNode rest = *expr;
  rest.args.clear();
  const Expr bare = sql::make(std::move(rest));
  const Expr mapped = sql::map_operands(bare, [&](const Expr& part) { return expression(part, scope).expr; });
  rest = *mapped;
  rest.args = expr->args;
  const Expr whole = mapped == bare ? expr : sql::make(std::move(rest));
  return function(whole, args);
}

}  // namespace granary::plan
