#include "plan/operators/row_time.hpp"

#include "plan/calendar/zone.hpp"
#include "plan/periods.hpp"

namespace granary::plan {
namespace {

using sql::col;
using sql::Expr;

// No zone's day starts further than this from UTC's.
constexpr std::chrono::days zone_slack{1};

bool is_instant(const Layout& layout, const std::string& column) {
  return layout.type_of(column).is(sql::Family::Timestamp);
}

// A cast alone would drop an offset, and refuse a date that is spelled like its key.
Expr from_text(const Expr& text, const sql::Type& type, const std::string& zone) {
  const auto matches = [&](const char* pattern) { return sql::call("regexp_full_match", {text, sql::text(pattern)}); };
  const Expr instant = sql::cast(sql::try_cast(text, "TIMESTAMP WITH TIME ZONE"), "TIMESTAMP");
  return sql::case_of({matches(R"(\d{4}-.*:\d\d(\.\d+)?(Z|[+-]\d\d(:?\d\d)?))"),
                       type == "TIMESTAMP" ? instant : sql::cast(wall_time(instant, zone), type.name()),
                       matches(R"(\d{8})"),
                       sql::cast(sql::call("try_strptime", {text, sql::text("%Y%m%d")}), type.name()),
                       sql::try_cast(text, type.name())});
}

// Through text, so that a column whose type was guessed from nothing but NULLs is no obstacle.
Expr parsed(const Layout& layout, const std::string& column, const sql::Type& type, const std::string& purpose) {
  if (layout.type_of(column) == type) return col(column);
  const Expr written = sql::cast(col(column), "VARCHAR");
  sql::Exprs message{sql::text(fmt("{} needs a {}, but {} is '", purpose, lower(type.name()), column)), written};
  for (const std::string& part : layout.query_key()) {
    message.push_back(sql::text(fmt("{}{} = ", message.size() == 2 ? "' in the row with " : ", ", part)));
    message.push_back(sql::coalesce({sql::cast(col(part), "VARCHAR"), sql::text("NULL")}));
  }
  message.push_back(sql::text(
      fmt("; use try_cast({} as {}) in the query, or declare the type at the source", column, lower(type.name()))));
  const Expr value = from_text(written, type, layout.timezone);
  return sql::if_else(sql::all_of({sql::not_null(written), sql::is_null(value)}),
                      sql::call("error", {sql::call("concat", message)}), value);
}

// A date, or a time that the query has put on the wall clock already.
bool is_local(const Layout& layout, const std::string& column) {
  const auto kind = layout.time_kinds.find(column);
  if (kind == layout.time_kinds.end()) return layout.type_of(column).is(sql::Family::Date);
  return kind->second == TimeKind::Wall || kind->second == TimeKind::Local;
}

Expr on_the_wall(const Layout& layout, const std::string& column) {
  const Expr time = sql::cast(col(column), "TIMESTAMP");
  return is_local(layout, column) ? time : wall_time(time, layout.timezone);
}

Expr compared(const Layout& layout, const std::string& column, const char* op, Instant bound) {
  const sql::Type& type = layout.type_of(column);
  if (!type.is(sql::Family::Date) && type != "TIMESTAMP") return {};
  return sql::infix(col(column), op, sql::cast(sql::instant(bound), type.name()));
}

}  // namespace

Expr date_in(const Layout& layout, const std::string& column, const std::string& purpose) {
  if (is_instant(layout, column)) return sql::cast(on_the_wall(layout, column), "DATE");
  return parsed(layout, column, "DATE", purpose);
}

Expr time_of_day_in(const Layout& layout, const std::string& column, const std::string& purpose) {
  if (is_instant(layout, column)) return sql::cast(on_the_wall(layout, column), "TIME");
  if (layout.type_of(column).is(sql::Family::Date)) return sql::cast(sql::cast(col(column), "TIMESTAMP"), "TIME");
  return parsed(layout, column, "TIME", purpose);
}

Expr row_time(const Layout& layout, const std::string& column) {
  Expr time = sql::cast(col(column), "TIMESTAMP");
  if (is_instant(layout, column)) return is_local(layout, column) ? start_of_day(time, layout.timezone) : time;
  if (!layout.type_of(column).is(sql::Family::Date)) return parsed(layout, column, "TIMESTAMP", "`time`");
  if (!layout.time_spans) return start_of_day(time, layout.timezone);
  return just_before(start_of_day(period_after(*layout.time_spans, time), layout.timezone));
}

Expr may_be_from(const Layout& layout, const std::string& column, Instant instant) {
  if (is_local(layout, column)) instant -= zone_slack;
  return compared(layout, column, ">=", layout.time_spans ? period_holding(*layout.time_spans, instant) : instant);
}

Expr may_be_before(const Layout& layout, const std::string& column, Instant instant) {
  return compared(layout, column, "<=", is_local(layout, column) ? instant + zone_slack : instant);
}

}  // namespace granary::plan
