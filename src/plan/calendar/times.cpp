#include "plan/calendar/times.hpp"

#include <algorithm>

#include "plan/calendar/zone.hpp"
#include "plan/derive/parameters.hpp"
#include "plan/feed.hpp"
#include "plan/operators/versions.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::Expr;

bool spells_end_of_time(const Expr& expr) {
  const std::string day = spelling_of(expr).substr(0, 10);
  return spells_date(expr) && (day <= "1900-01-01" || day >= "9999-12-31");
}

Expr plain(const Value& value) {
  return value.type == "TIMESTAMP" ? value.expr : sql::cast(value.expr, "TIMESTAMP");
}

Value typed_like(const Value& value, const Expr& timestamp, TimeKind kind) {
  if (value.type == zoned_type) return {sql::cast(timestamp, zoned_type), zoned_type, kind};
  return {timestamp, "TIMESTAMP", kind};
}

Expr has_offset(const Expr& text) {
  return sql::call("regexp_matches", {text, sql::text(R"(:\d\d(\.\d+)? *[-+A-Za-z])")});
}

// A cast straight to TIMESTAMP would drop the offset.
Expr by_offset(const Expr& text, bool is_lenient) {
  return sql::cast((is_lenient ? sql::try_cast : sql::cast)(text, zoned_type), "TIMESTAMP");
}

bool is_temporal(const Value& value) {
  return value.type.is(sql::Family::Date) || value.type.holds(sql::Family::Timestamp) || spells_date(value.expr);
}

// Whether there is anything to convert.
bool meet_an_instant(const Values& values) {
  const auto is_unknown = [](const Value& value) { return value.holds_times() && value.kind == TimeKind::Unknown; };
  const auto is_known_time = [&](const Value& value) { return is_temporal(value) && !is_unknown(value); };
  if (std::ranges::any_of(values, is_unknown) && std::ranges::any_of(values, is_known_time)) throw Underivable();
  return std::ranges::any_of(values, &Value::is_instant);
}

}  // namespace

Error Underivable::at(const Location& where) const {
  return invalid(where, fmt("{}, so it can't put it in the project's time zone", what()),
                 "give each date and time a name of its own and a column of its own, take the day or the hour in an "
                 "earlier model, or name the zone: timezone('Europe/Oslo', sold_at::timestamptz)");
}

// Parsed text is an instant from here on, as roles take it.
Value Value::as_column(const std::string& name) const {
  return {.expr = sql::col(name),
          .type = type,
          .kind = is_parsed && kind == TimeKind::Fixed ? TimeKind::Instant : kind,
          .is_of_named_zone = is_of_named_zone,
          .was_zoned = was_zoned};
}

std::string spelling_of(const Expr& expr) {
  if (expr->kind == sql::ExprKind::Cast || expr->kind == sql::ExprKind::TryCast) return spelling_of(expr->args[0]);
  return expr->kind == sql::ExprKind::Literal && expr->type.empty() ? std::string(trim(expr->name)) : "";
}

bool spells_date(const Expr& expr) {
  const std::string text = spelling_of(expr);
  return text.size() >= 8 && text.find_first_not_of("0123456789") == 4 && (text[4] == '-' || text[4] == '/');
}

bool spells_offset(const Expr& expr) {
  const std::string text = spelling_of(expr);
  return text.contains(':') && text.find_first_not_of("0123456789:. ", text.find(':')) != std::string::npos;
}

bool spells_epoch(const Expr& expr) {
  return contains({"epoch", "1970-01-01", "1970-01-01 00:00:00"}, lower(spelling_of(expr)));
}

bool spells_instant(const Expr& expr) {
  const std::string text = spelling_of(expr);
  const size_t start = text.find_first_of(" T");
  const std::string time = start == std::string::npos ? "" : text.substr(start + 1);
  const bool bounds_day = time.find_first_not_of("0:.") == std::string::npos || time.starts_with("23:59");
  return spells_offset(expr) || spells_epoch(expr) || (spells_date(expr) && !bounds_day);
}

Expr has_no_days(const Expr& interval) {
  sql::Exprs tests;
  for (const char* part : {"year", "month", "day"})
    tests.push_back(sql::eq(sql::call(part, {interval}), sql::integer(0)));
  return sql::all_of(tests);
}

TimeKind joint_kind(const Values& values) {
  if (std::ranges::any_of(values, &Value::is_instant) && std::ranges::any_of(values, &Value::is_on_a_wall))
    return TimeKind::Unknown;
  TimeKind kind = TimeKind::None;
  for (const Value& value : values) {
    if (value.holds_times()) kind = std::max(kind, value.kind);
  }
  return kind;
}

Value holding(const std::string& name, const Values& values) {
  auto widest =
      std::ranges::find_if(values, [](const Value& value) { return value.type.holds(sql::Family::Timestamp); });
  if (widest != values.end()) return {sql::col(name), widest->type, joint_kind(values)};
  widest = std::ranges::find_if(values, [](const Value& value) { return !value.type.is(sql::Family::Null); });
  return {sql::col(name), (widest == values.end() ? values.front() : *widest).type};
}

Value Times::local(const Value& value) const {
  if (value.holds_times() && value.kind == TimeKind::Unknown) throw Underivable();
  if (const Expr& text = value.parsed_from) {
    const Expr wall = wall_time(by_offset(text, value.expr->kind == sql::ExprKind::TryCast), zone_);
    return {sql::if_else(has_offset(text), wall, plain(value)), "TIMESTAMP", TimeKind::Local};
  }
  if (!value.is_instant()) return value;
  if (!value.is_timestamp()) throw Underivable();
  const Expr time = value.type == zoned_type ? value.expr : plain(value);
  Expr wall = is_parameter(*time) ? sql::cast(sql::cast(time->args[0], "DATE"), "TIMESTAMP") : midnight_of(time);
  if (!wall) wall = wall_time(time, zone_);
  if (value.kind == TimeKind::Bound) {
    const Expr is_end =
        sql::any_of({sql::infix(time, "<=", first_valid_from()), sql::infix(time, ">=", end_of_time())});
    wall = sql::if_else(is_end, plain(value), wall);
  }
  return typed_like(value, wall, TimeKind::Local);
}

Value Times::instant(const Value& value, bool is_lenient) const {
  if (value.holds_times() && value.kind == TimeKind::Unknown) throw Underivable();
  if (value.parsed_from) return instant({value.parsed_from, "VARCHAR"}, value.expr->kind == sql::ExprKind::TryCast);
  if (value.is_text_of_instant()) return {by_offset(value.expr, is_lenient), "TIMESTAMP", value.kind};
  if (value.type.is(sql::Family::Text)) {
    const Expr wall = (is_lenient ? sql::try_cast : sql::cast)(value.expr, "TIMESTAMP");
    Expr time = sql::if_else(has_offset(value.expr), by_offset(value.expr, is_lenient), start_of_day(wall, zone_));
    if (!spelling_of(value.expr).empty())
      time = spells_instant(value.expr) ? by_offset(value.expr, is_lenient) : start_of_day(wall, zone_);
    return {time, "TIMESTAMP", TimeKind::Instant};
  }
  if (!value.type.is(sql::Family::Date) && !value.is_on_a_wall()) return value;
  if (!value.type.is(sql::Family::Date) && !value.is_timestamp()) throw Underivable();
  return typed_like(value, spells_epoch(value.expr) ? plain(value) : start_of_day(plain(value), zone_),
                    TimeKind::Instant);
}

void Times::compare(Values& values) const {
  if (!meet_an_instant(values)) return;
  // A period's bound has a day of its own, and the rows' side stays as the timeline expects it.
  const auto is_bound = [](const Value& value) {
    return has_parameter(value.expr) && sql::columns_in(value.expr).empty();
  };
  const auto can_be_local = [&](const Value& value) {
    return value.is_instant() ? is_bound(value) : value.type.is(sql::Family::Date) || value.is_on_a_wall();
  };
  const bool as_days = std::ranges::all_of(values, can_be_local) && !std::ranges::all_of(values, &Value::is_instant);
  const bool has_ends = std::ranges::contains(values, TimeKind::Bound, &Value::kind);
  for (Value& value : values) {
    if (!has_ends || !spells_end_of_time(value.expr)) value = as_days ? local(value) : instant(value);
  }
}

void Times::merge(Values& values) const {
  if (!meet_an_instant(values)) return;
  for (Value& value : values) {
    if (spells_end_of_time(value.expr)) {
      value = {plain(value), "TIMESTAMP", TimeKind::Bound};
    } else if (!value.type.is(sql::Family::Text) || spells_date(value.expr)) {
      value = instant(value);
    }
  }
}

}  // namespace granary::plan
