#include "compile/feed.hpp"

namespace granary::compile {

sql::Rel with_sign(const sql::Rel& rows, int sign) {
  return rows.with({{sign_column, sql::integer(sign)}});
}

sql::Rel netted(const sql::Rel& signed_rows, const sql::Fields& fields) {
  const sql::Expr sign = sql::col(sign_column);
  return signed_rows.group(fields, {{sign_column, sql::aggregate("sum", {sign})}})
      .filter(sql::infix(sign, "<>", sql::integer(0)))
      .with({{sign_column, sql::cast(sign, "BIGINT")}});
}

sql::Expr beginning_of_time() {
  return sql::literal("0001-01-01", "TIMESTAMP");
}

sql::Expr end_of_time() {
  return sql::literal("9999-12-31", "TIMESTAMP");
}

}  // namespace granary::compile
