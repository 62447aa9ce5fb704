#include "plan/calendar/zone.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

sql::Expr tick() {
  return sql::literal("1 microsecond", "INTERVAL");
}

}  // namespace

sql::Expr wall_time(const sql::Expr& instant, const std::string& zone) {
  if (zone == "UTC") return instant;
  return sql::call("timezone", {sql::text(zone), sql::cast(instant, "TIMESTAMP WITH TIME ZONE")});
}

sql::Expr start_of_day(const sql::Expr& midnight, const std::string& zone) {
  if (zone == "UTC") return midnight;
  const auto instant = [&](const sql::Expr& time) {
    return sql::cast(sql::call("timezone", {sql::text(zone), time}), "TIMESTAMP");
  };
  // Of a time that comes twice the engine takes the second, so the end of the day before is tried too.
  return sql::call("least", {instant(midnight), sql::infix(instant(just_before(midnight)), "+", tick())});
}

sql::Expr midnight_of(const sql::Expr& start) {
  if (start->name != "least" || start->args.size() != 2 || start->args[0]->kind != sql::ExprKind::Cast) return {};
  const sql::Expr& zoned = start->args[0]->args[0];
  if (zoned->name != "timezone" || zoned->args.size() != 2) return {};
  return sql::equal(start, start_of_day(zoned->args[1], zoned->args[0]->name)) ? zoned->args[1] : sql::Expr{};
}

sql::Expr just_before(const sql::Expr& time) {
  return sql::infix(time, "-", tick());
}

}  // namespace granary::plan
