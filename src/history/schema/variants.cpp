#include "history/schema/variants.hpp"

#include "history/schema/types.hpp"
#include "history/store/layout.hpp"
#include "sql/exact.hpp"

namespace granary::history {
namespace {

using sql::col;
using sql::Expr;

const std::string sign_prefix = "_negative_zero.";
const std::string variant_prefix = working_prefix + "variant.";

bool keeps_signs(const StoredColumn& column) {
  return column.has_negative_zero && column.type.is(Family::Float);
}

// A sign that may not be stored truly would look like a change at every collect.
bool has_variants(const StoredColumn* column) {
  return column != nullptr && (column->type.holds(Family::Interval) || keeps_signs(*column));
}

Expr variant_of(const StoredColumn& column) {
  return sql::variant_of(col(column.name), column.type);
}

Expr negated(const Expr& value) {
  return sql::make({.kind = sql::ExprKind::Prefix, .name = "-", .args = {value}});
}

// The engine gives back a value that it has sorted or grouped by as any that equals it, so these stand in for it.
sql::Fields stand_ins(const StoredColumn& column) {
  sql::Fields fields{{variant_prefix + column.name, variant_of(column)}};
  const Expr value = col(column.name);
  if (column.type.is(Family::Float)) fields.push_back({working_prefix + "negated." + column.name, negated(value)});
  // The variant has its months and days. As numbers, they can all be joined on in Trino.
  for (const std::string& unit : column.type.is(Family::Interval) ? Names{"hour", "minute", "microsecond"} : Names{})
    fields.push_back({fmt("{}{}.{}", working_prefix, unit, column.name), sql::call(unit, {value})});
  return fields;
}

}  // namespace

Expr content_differs(const TableState& state, const std::string& prefix, const Names& columns) {
  sql::Exprs differences;
  for (const std::string& name : columns) {
    const StoredColumn* column = state.column(name);
    differences.push_back(has_variants(column) ? sql::not_identical(col(name), col(prefix + name), column->type)
                                               : sql::differs(col(name), col(prefix + name)));
  }
  return sql::any_of(differences);
}

Names exact_content(const TableState& state) {
  Names names;
  for (const std::string& name : content_columns(state)) {
    const StoredColumn* column = state.column(name);
    for (const sql::Field& field : has_variants(column) ? stand_ins(*column) : sql::fields_of({name}))
      names.push_back(field.name);
  }
  return names;
}

sql::Rel with_variants(const TableState& state, sql::Rel rows) {
  for (const StoredColumn& column : state.columns) {
    if (!column.excluded && has_variants(&column)) rows = rows.with(stand_ins(column));
  }
  return rows;
}

sql::Fields unseen_negative_zeros(const TableState& state) {
  sql::Fields tests;
  for (const StoredColumn& column : state.columns) {
    if (!column.excluded && !column.has_negative_zero && column.type.is(Family::Float))
      tests.push_back({column.name, variant_of(column)});
  }
  return tests;
}

sql::Fields zero_signs(const TableState& state) {
  sql::Fields fields;
  for (const StoredColumn& column : state.columns) {
    if (keeps_signs(column)) fields.push_back({sign_prefix + column.name, variant_of(column)});
  }
  return fields;
}

sql::Fields with_signed_zeros(const TableState& state) {
  sql::Fields fields;
  for (const StoredColumn& column : state.columns) {
    if (!keeps_signs(column)) continue;
    const Expr size = sql::call("abs", {col(column.name)});
    fields.push_back({column.name, sql::case_of({col(sign_prefix + column.name), negated(size),
                                                 sql::eq(size, sql::integer(0)), size, col(column.name)})});
  }
  return fields;
}

bool is_sign_column(std::string_view name) {
  return name.starts_with(sign_prefix);
}

}  // namespace granary::history
