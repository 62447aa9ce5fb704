#include <algorithm>

#include "plan/calendar/rewriter.hpp"
#include "sql/walk.hpp"

// What each function and operator needs of its times.
namespace granary::plan {
namespace {

using sql::Expr;
using sql::ExprKind;

bool reads_calendar(const std::string& function) {
  static const Names all{
      "age",        "century",     "date_part", "date_trunc",    "datepart",   "datetrunc", "day",       "dayname",
      "dayofmonth", "dayofweek",   "dayofyear", "days_in_month", "decade",     "era",       "hour",      "isodow",
      "isoyear",    "julian",      "last_day",  "millennium",    "minute",     "month",     "monthname", "quarter",
      "strftime",   "time_bucket", "week",      "weekday",       "weekofyear", "year",      "yearweek"};
  return contains(all, function);
}

bool compares(const sql::ExprNode& node) {
  static const Names all{"=", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"};
  return node.kind == ExprKind::InList || contains(all, node.name);
}

bool merges(const std::string& function) {
  static const Names all{"array_append", "array_contains", "array_has",     "array_position",
                         "array_value",  "coalesce",       "contains",      "greatest",
                         "if",           "ifnull",         "lag",           "lead",
                         "least",        "list_append",    "list_contains", "list_has",
                         "list_pack",    "list_position",  "list_prepend",  "list_value",
                         "nullif"};
  return contains(all, function);
}

bool cuts_text(const sql::ExprNode& node) {
  static const Names all{"left",
                         "prefix",
                         "split_part",
                         "starts_with",
                         "substr",
                         "substring",
                         "~~",
                         "!~~",
                         "~~*",
                         "!~~*",
                         "~~~",
                         "^@",
                         "contains",
                         "regexp_extract",
                         "regexp_extract_all",
                         "regexp_full_match",
                         "regexp_matches",
                         "regexp_split_to_array",
                         "split",
                         "str_split",
                         "str_split_regex",
                         "string_split",
                         "string_split_regex",
                         "string_to_array"};
  // With a T for its space, it is still the whole instant.
  if (contains({"replace", "regexp_replace", "translate"}, node.name))
    return node.args.size() > 2 && spelling_of(node.args[2]) != "T";
  return node.kind == ExprKind::Slice || contains(all, node.name);
}

// The distance from a zone's wall clock to UTC is what such SQL asks for.
bool has_named_zone(const Values& args) {
  return std::ranges::any_of(args, &Value::is_of_named_zone);
}

// The part that a function is asked for, in the singular.
std::string unit_of(const Values& args) {
  std::string unit = args.size() > 1 ? lower(spelling_of(args[0].expr)) : "";
  if (unit.size() > 2 && unit.ends_with('s')) unit.pop_back();
  return unit;
}

bool is_hour(const std::string& unit) {
  return contains({"h", "hr", "hour"}, unit);
}

bool is_minute(const std::string& unit) {
  return contains({"m", "min", "minute"}, unit);
}

bool is_below_minute(const std::string& unit) {
  return contains({"s", "ms", "us"}, unit) || unit.ends_with("sec") || unit.ends_with("second");
}

// Whether the result is the same in every zone, or is of a zone that the call itself names.
bool needs_no_zone(const std::string& function, const Values& args) {
  if (function == "time_bucket")
    return args.size() == 3 && args[2].type.is(sql::Family::Text) && !spells_date(args[2].expr);
  if (function == "strftime") {
    return std::ranges::any_of(args, [](const Value& arg) {
      const std::string format = arg.type.is(sql::Family::Text) ? spelling_of(arg.expr) : "";
      return format.ends_with('Z') || lower(format).contains("%z") || format.contains("UTC") || format.contains("+00");
    });
  }
  const std::string unit = unit_of(args);
  return is_below_minute(unit) || unit == "epoch" || unit.starts_with("timezone") ||
         (is_minute(unit) && function.ends_with("trunc"));
}

}  // namespace

// Days and months are the calendar's, and hours are exact.
Value CalendarRewriter::arithmetic(const Expr& expr, Values args) {
  const auto interval = std::ranges::find(args, sql::Type("INTERVAL"), &Value::type);
  if (interval == args.end()) {
    const auto is_whole = [](const Value& arg) { return arg.type.is(sql::Family::Integer); };
    if (std::ranges::none_of(args, is_whole) && !has_named_zone(args)) times_.merge(args);
    return applied(expr, args);
  }
  Value& time = args[interval == args.begin() ? 1 : 0];
  Value exact = applied(expr, args);
  if (interval->kind == TimeKind::Elapsed) {
    if (spells_epoch(time.expr)) exact.kind = TimeKind::Instant;
    return exact;
  }
  if (!time.is_instant() && time.kind != TimeKind::Unknown) return exact;
  time = times_.local(time);
  Value moved = times_.instant(applied(expr, args));
  if (interval->expr->name.starts_with("to_") || sql::columns_in(interval->expr).empty()) return moved;
  moved.expr = sql::if_else(has_no_days(interval->expr), exact.expr, moved.expr);
  return moved;
}

// date_diff counts the boundaries between two times, and date_sub the whole units.
Value CalendarRewriter::difference(const Expr& expr, Values args) {
  const std::string unit = unit_of(args);
  Values ends{args[1], args[2]};
  if (!is_hour(unit) && !is_minute(unit) && !is_below_minute(unit))
    return applied(expr, {args[0], times_.local(ends[0]), times_.local(ends[1])});
  if (has_named_zone(ends)) return applied(expr, args);
  times_.merge(ends);
  // A zone's hours may start at half past those of UTC, and its wall clock skips and repeats some.
  for (Value& end : ends) {
    if (!is_hour(unit) || !expr->name.ends_with("diff") || !end.is_instant()) continue;
    const Expr minutes = sql::call("minute", {times_.local(end).expr});
    end.expr = sql::infix(end.expr, "-", sql::call("to_minutes", {minutes}));
  }
  return applied(expr, {args[0], ends[0], ends[1]});
}

Value CalendarRewriter::function(const Expr& expr, Values args) {
  const std::string& name = expr->name;
  if (contains({"+", "-", "add", "subtract", "date_add"}, name) && args.size() == 2) return arithmetic(expr, args);
  if (contains({"date_diff", "datediff", "date_sub", "datesub"}, name) && args.size() == 3)
    return difference(expr, args);
  const bool is_series =
      contains({"range", "generate_series"}, name) && args.size() == 3 && args[2].type.is(sql::Family::Interval);
  if (compares(*expr)) {
    times_.compare(args);
  } else if (cuts_text(*expr) && args[0].is_text_of_instant()) {
    // concat() gives '' for NULL, which is no time.
    const Expr local = sql::cast(times_.local(times_.instant(args[0], true)).expr, "VARCHAR");
    args[0] = {sql::coalesce({local, args[0].expr}), "VARCHAR"};
  } else if (name == "concat" && args.size() == 1 && args[0].is_instant() && args[0].is_timestamp()) {
    return {applied(expr, args).expr, "VARCHAR", args[0].kind};
  } else if (expr->kind == ExprKind::Case || merges(name) || (is_series && args[2].kind == TimeKind::Elapsed)) {
    times_.merge(args);
  } else if (is_series || (reads_calendar(name) && !needs_no_zone(name, args))) {
    for (Value& arg : args) arg = times_.local(arg);
  } else if (reads_calendar(name) || name.starts_with("epoch")) {
    const bool counts = name.starts_with("epoch") || unit_of(args) == "epoch";
    for (Value& arg : args) {
      if (arg.kind == TimeKind::Local && !name.ends_with("trunc") && (counts || !arg.type.is(sql::Family::Date)))
        arg = times_.instant(arg);
    }
  } else if (name == "make_timestamptz" && args.size() == 6) {
    sql::Exprs parts = applied(expr, args).expr->args;
    parts.push_back(sql::text(times_.zone()));
    return {sql::call(name, parts), zoned_type, TimeKind::Instant};
  }
  return applied(expr, args);
}

}  // namespace granary::plan
