#include "psa/row_ids.hpp"

#include <algorithm>

#include "psa/arrival.hpp"
#include "psa/types.hpp"

namespace granary::psa {
namespace {

using project::Extract;
using sql::call;
using sql::col;
using sql::Expr;

// A value as text that stays the same when its column widens.
Expr lasting_text(const StoredColumn& column) {
  const Expr text = as_text(col(column.name), column.type);
  const auto without = [&](const std::string& pattern, const std::string& kept) {
    return call("regexp_replace", {text, sql::text(pattern), sql::text(kept)});
  };
  if (column.type == "TIMESTAMP") return call("replace", {text, sql::text(" 00:00:00"), sql::text("")});
  if (is_number(column.type) && !capacity_of(column.type).value_or(Capacity{}).is_integer) {
    return without(R"(\.0*$|(\.\d*[1-9])0+$)", R"(\1)");
  }
  return column.type.contains("STRUCT(")
             ? call("regexp_replace", {text, sql::text(R"(,?"[^"]*":null)"), sql::text(""), sql::text("g")})
             : text;
}

}  // namespace

// Columns that are NULL play no part, so it outlasts a new column.
Expr content_digest(const TableState& state) {
  Names names = state.column_names();
  std::ranges::sort(names, {}, lower);
  sql::Exprs parts{sql::text("\x1f")};
  if (state.extract() == Extract::Changes) parts.push_back(col(file_column));
  for (const std::string& name : names) {
    parts.push_back(sql::infix(sql::text(lower(name) + "="), "||", lasting_text(*state.column(name))));
  }
  return call("md5", {call("concat_ws", parts)});
}

Expr row_id_of(const Expr& digest, const Expr& occurrence) {
  return sql::cast(call("md5", {call("concat", {digest, occurrence})}), "UUID");
}

sql::Rel with_row_ids(const sql::Rel& rows, const TableState& state) {
  const std::string content = working_prefix + "content";
  const std::string occurrence = working_prefix + "occurrence";
  const sql::Exprs equals{col(content), col(seen_column), sql::is_null(col(flaw_column))};
  const Expr id = row_id_of(col(content), col(occurrence));
  return rows.with({{content, content_digest(state)}})
      .window({{occurrence, sql::over(call("row_number", {}), equals, {{col(place_column)}})}})
      .with({{row_id_column, sql::if_else(sql::is_null(col(flaw_column)), id, sql::null())}})
      .without({content, occurrence});
}

}  // namespace granary::psa
