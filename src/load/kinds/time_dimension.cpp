#include "load/kinds/time_dimension.hpp"

#include "load/operators/surrogates.hpp"

namespace granary::load {

sql::Columns time_columns(const std::string& surrogate) {
  return {{surrogate, "BIGINT"}, {"time", "TIME"}, {"hour", "BIGINT"}, {"minute", "BIGINT"}};
}

sql::Expr time_key_of(const sql::Expr& time) {
  constexpr int hour_place = 100;
  const sql::Expr hour = sql::infix(sql::call("hour", {time}), "%", sql::integer(24));  // a TIME can be 24:00
  return sql::infix(sql::infix(hour, "*", sql::integer(hour_place)), "+", sql::call("minute", {time}));
}

sql::Rel minutes_of_day(const std::string& surrogate) {
  const sql::Expr series = sql::call("range", {sql::instant({}), sql::instant(Instant{} + std::chrono::days(1)),
                                               sql::literal("1 minute", "INTERVAL")});
  const sql::Expr time = sql::cast(sql::col("moment"), "TIME");
  const sql::Rel minutes = sql::table_function(series, {"moment"})
                               .project({{surrogate, time_key_of(time)},
                                         {"time", time},
                                         {"hour", sql::call("hour", {time})},
                                         {"minute", sql::call("minute", {time})}});
  return sql::union_all({unknown_member(time_columns(surrogate)), minutes});
}

}  // namespace granary::load
