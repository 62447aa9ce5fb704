#include "plan/feed.hpp"
#include "sql/exact.hpp"

namespace granary::plan {

sql::Rel with_sign(const sql::Rel& rows, int sign) {
  return rows.with({{sign_column, sql::integer(sign)}});
}

sql::Expr is_added() {
  return sql::infix(sql::col(sign_column), ">", sql::integer(0));
}

sql::Expr is_removed() {
  return sql::infix(sql::col(sign_column), "<", sql::integer(0));
}

sql::Rel netted(const sql::Rel& signed_rows, const sql::Fields& fields) {
  const sql::Expr sign = sql::col(sign_column);
  return sql::group_exactly(signed_rows, fields, {{sign_column, sql::aggregate("sum", {sign})}})
      .filter(sql::infix(sign, "<>", sql::integer(0)))
      .with({{sign_column, sql::cast(sign, "BIGINT")}});
}

Feed Feed::mapped(const std::function<sql::Rel(const sql::Rel&)>& change) const {
  return changes ? Feed{change(now), change(before), change(changes), {}, change_count} : Feed{change(now)};
}

sql::Rel for_all_time(const sql::Rel& rows) {
  return rows.with({{from_column, beginning_of_time()}, {until_column, end_of_time()}});
}

sql::Expr beginning_of_time() {
  return sql::literal("0001-01-01", "TIMESTAMP");
}

sql::Expr end_of_time() {
  return sql::literal("9999-12-31", "TIMESTAMP");
}

}  // namespace granary::plan
