#include <algorithm>
#include <utility>

#include "compile/calendar/rewriter.hpp"
#include "compile/rewrite/parameters.hpp"
#include "engine/engine.hpp"
#include "sql/print.hpp"
#include "sql/walk.hpp"

namespace granary::compile {
namespace {

using sql::Expr;
using sql::ExprKind;

const std::string no_type = "\"NULL\"";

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
  std::erase_if(args, [](const Value& arg) { return arg.type != "INTERVAL"; });
  const auto is_elapsed = [](const Value& arg) { return arg.kind == TimeKind::Elapsed; };
  return !args.empty() && std::ranges::all_of(args, is_elapsed) ? TimeKind::Elapsed : TimeKind::None;
}

TimeKind kind_of_result(const sql::ExprNode& node, const Value& result, Values args) {
  if (result.type == "INTERVAL") return kind_of_interval(node, args);
  if (!result.holds_times()) return TimeKind::None;
  // The rest only pick among the first one's values, or are what a lambda is given.
  const bool picks = node.kind == ExprKind::Aggregate || node.kind == ExprKind::Window;
  if (picks && !args.empty()) args.resize(1);
  if (node.name.ends_with("transform") || node.name.ends_with("apply")) args = {args.back()};
  if (const TimeKind kind = joint_kind(args); kind != TimeKind::None || result.type.empty()) return kind;
  if (std::ranges::any_of(args, &Value::holds_times)) return TimeKind::None;
  const bool counts_from_epoch = node.name.starts_with("epoch") || (node.name.starts_with("make_") && args.size() == 1);
  const bool reads_utc = node.name.ends_with("strptime") && spelling_of(args.back().expr).ends_with('Z');
  return counts_from_epoch || reads_utc || result.type.contains(zoned_type) ? TimeKind::Instant : TimeKind::Wall;
}

}  // namespace

// The engine is asked, with a column in the place of each argument but a constant.
std::string CalendarRewriter::type_of(const sql::ExprNode& node, const Values& args) {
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
  return result;
}

Value CalendarRewriter::column(const Expr& expr, const Values& scope) const {
  const auto found = std::ranges::find_if(
      scope, [&](const Value& known) { return known.expr->kind == expr->kind && known.expr->name == expr->name; });
  if (found == scope.end()) return {expr};
  const Value value{expr, found->type, found->kind};
  // The SQL takes it for the instant that it would be in UTC.
  return is_zone_named_ && value.kind == TimeKind::Local && value.is_timestamp() ? times_.instant(value) : value;
}

Value CalendarRewriter::cast(const Expr& expr, const Value& operand) {
  const std::string type = type_of(*expr, {{sql::null(), no_type}});
  Value result{.type = type};
  Value source = operand;
  const bool is_literal = !spelling_of(operand.expr).empty();
  if (is_parameter(*expr) || is_zone_named_ || operand.type == type) {
    if (is_parameter(*expr)) source = {operand.expr, type, TimeKind::Instant};
  } else if (contains({"DATE", "TIME", "TIME_NS", "DATE[]", "TIME[]"}, type)) {
    source = times_.local(operand.is_text_of_instant() ? times_.instant(operand) : operand);
  } else if (type == zoned_type || (result.is_timestamp() && (operand.is_text_of_instant() || spells_offset(expr)))) {
    source = times_.instant(operand, expr->kind == ExprKind::TryCast);
  } else if (result.is_timestamp() && operand.type == "VARCHAR" && !is_literal) {
    return {with_arguments(expr, {operand}), type, TimeKind::Fixed, operand.expr};
  } else if (result.is_timestamp() && operand.expr->kind == ExprKind::Literal && spells_instant(expr)) {
    return {expr, type, TimeKind::Fixed};
  }
  result.expr = with_arguments(expr, {source});
  if (result.holds_times()) {
    const bool keeps_kind = source.holds_times() || source.type == no_type;
    result.kind = keeps_kind ? source.kind : type.contains(zoned_type) ? TimeKind::Instant : TimeKind::Wall;
  } else if (type == "INTERVAL" && is_literal) {
    if (syntax_.query_text("SELECT " + sql::to_duckdb(has_no_days(sql::try_cast(operand.expr, type)))).at(0).at(0) ==
        "true")
      result.kind = TimeKind::Elapsed;
  } else if (type == operand.type || (type == "VARCHAR" && operand.is_instant() && operand.is_timestamp())) {
    result.kind = operand.kind;
  }
  return result;
}

Value CalendarRewriter::subquery(const Expr& expr, Values args, const Values& scope) {
  const bool was_named = std::exchange(is_zone_named_, false);
  Rows rows = relation(sql::Rel(expr->subquery), scope);
  is_zone_named_ = was_named;
  for (size_t i = 0; i < args.size(); ++i) {
    Values pair{args[i], rows.columns[i]};
    times_.compare(pair);
    args[i] = pair[0];
    rows.rel = rows.rel.with({{rows.columns[i].expr->name, pair[1].expr}});
  }
  const Expr whole = sql::with_subquery(with_arguments(expr, args), rows.rel);
  if (expr->kind != ExprKind::Scalar) return {whole, "BOOLEAN"};
  return {whole, rows.columns.at(0).type, rows.columns.at(0).kind};
}

// timezone(zone, time), which is also what AT TIME ZONE stands for.
Value CalendarRewriter::in_named_zone(const Expr& expr, const Values& scope) {
  const bool was_named = std::exchange(is_zone_named_, true);
  Values args = arguments(*expr, scope);
  is_zone_named_ = was_named;
  const std::string zone = spelling_of(args[0].expr);
  if (same_name(zone, times_.zone()) && args[1].type != zoned_type) {
    if (const Value local = expression(expr->args[1], scope); local.is_on_a_wall()) args[1] = local;
  }
  Value result = applied(expr, args);
  if (result.type == zoned_type) {
    result.kind = args[1].is_on_a_wall() || args[1].type == "DATE" ? TimeKind::Instant : TimeKind::Fixed;
  } else if (result.holds_times()) {
    const bool is_utc = result.type.empty() || contains({"utc", "gmt", "etc/utc"}, lower(zone));
    result.kind = is_utc ? TimeKind::Fixed : TimeKind::Wall;
  }
  return result;
}

Values CalendarRewriter::arguments(const sql::ExprNode& node, const Values& scope) {
  Values args;
  for (const Expr& arg : node.args) {
    if (!arg || arg->kind != ExprKind::Lambda) {
      args.push_back(arg ? expression(arg->kind == ExprKind::Named ? arg->args[0] : arg, scope) : Value{{}, no_type});
      continue;
    }
    const Value& list = args.at(0);
    const std::string element = list.type.substr(0, list.type.rfind('['));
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
  return is_zone_named_ ? applied(whole, args) : function(whole, args);
}

}  // namespace granary::compile
