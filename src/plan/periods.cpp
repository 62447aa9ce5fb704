#include "plan/periods.hpp"

#include <array>

#include "plan/calendar/zone.hpp"
#include "plan/feed.hpp"

namespace granary::plan {
namespace {

namespace chrono = std::chrono;
using project::Period;
using sql::col;
using sql::Expr;

struct Length {
  const char* unit;
  int months;
  int days;
};

const Length& length_of(Period every) {
  static constexpr std::array lengths{Length{"day", 0, 1}, Length{"week", 0, 7}, Length{"month", 1, 0},
                                      Length{"quarter", 3, 0}, Length{"year", 12, 0}};
  return lengths.at(static_cast<size_t>(every));
}

Expr interval_of(Period every) {
  return sql::literal(fmt("1 {}", length_of(every).unit), "INTERVAL");
}

}  // namespace

Instant period_holding(Period every, Instant wall_time) {
  const chrono::sys_days day = chrono::floor<chrono::days>(wall_time);
  if (every == Period::Day) return day;
  if (every == Period::Week) return day - (chrono::weekday(day) - chrono::Monday);
  const chrono::year_month_day date(day);
  const chrono::months into_period = (date.month() - chrono::January) % length_of(every).months;
  return chrono::sys_days(date.year() / (date.month() - into_period) / 1);
}

Instant period_after(Period every, Instant start) {
  const Length& length = length_of(every);
  return start - Duration{-length.months, chrono::days(-length.days)};
}

Instant period_before(Period every, Instant start) {
  return period_holding(every, start - chrono::days(1));
}

Expr period_holding(Period every, const Expr& wall_time) {
  return sql::call("date_trunc", {sql::text(length_of(every).unit), wall_time});
}

Expr period_after(Period every, const Expr& start) {
  return sql::infix(start, "+", interval_of(every));
}

sql::Rel Periods::sampled(const sql::Rel& history) const {
  const auto end_of = [&](Instant period) { return start_of_day(sql::instant(period_after(every, period)), timezone); };
  sql::Fields bounds;
  for (const std::string& bound : {from_column, until_column}) {
    bounds.push_back({bound, sql::case_of({sql::infix(col(bound), "<", end_of(first)), beginning_of_time(),
                                           sql::infix(col(bound), ">=", end_of(last)), end_of_time(),
                                           period_holding(every, wall_time(col(bound), timezone))})});
  }
  return history.with(bounds).filter(sql::infix(col(from_column), "<", col(until_column)));
}

Expr Periods::as_bound(const Expr& start) const {
  return sql::case_of({sql::infix(start, "<=", sql::instant(first)), beginning_of_time(),
                       sql::infix(start, ">", sql::instant(last)), end_of_time(), start});
}

Expr Periods::start_of(const Expr& from) const {
  return sql::call("greatest", {from, sql::instant(first)});
}

Expr Periods::each(const Expr& from, const Expr& until) const {
  const Expr end = sql::call("least", {until, sql::instant(period_after(every, last))});
  return sql::call("unnest", {sql::call("range", {start_of(from), end, interval_of(every)})});
}

}  // namespace granary::plan
