#include <algorithm>

#include "base/names.hpp"
#include "plan/calendar/rewriter.hpp"
#include "plan/operators/versions.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::Expr;
using sql::Rel;
using sql::RelKind;

Values joined(Values first, const Values& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Value stored_value(const sql::Column& column, const TimeKinds& kinds) {
  Value value{sql::col(column.name), column.type};
  if (value.holds_times()) value.kind = TimeKind::Instant;
  if (const auto found = kinds.find(column.name); found != kinds.end()) {
    value.kind = found->second;
    value.was_zoned = value.kind == TimeKind::Instant && value.is_timestamp();
  }
  return value;
}

TimeKinds kinds_of(const Values& columns) {
  TimeKinds kinds;
  for (const Value& column : columns) {
    const TimeKind usual = column.holds_times() ? TimeKind::Instant : TimeKind::None;
    // An instant is listed only if the query gave it a zone, which storing it takes away.
    const bool has_zone = column.was_zoned || column.type == zoned_type;
    if ((column.kind != usual || has_zone) && column.kind != TimeKind::None) kinds[column.expr->name] = column.kind;
  }
  return kinds;
}

Value CalendarRewriter::stored(const sql::TableName& table, const sql::Column& column) const {
  const auto kinds = zoning_.tables.find(table);
  Value value = stored_value(column, kinds == zoning_.tables.end() ? TimeKinds{} : kinds->second);
  if (value.is_instant() && table.schema == "dw" && contains({valid_from, valid_to}, column.name))
    value.kind = TimeKind::Bound;
  return value;
}

CalendarRewriter::Rows CalendarRewriter::united(const Rel& rel, const Values& outer) {
  std::vector<Rows> branches;
  for (const Rel& input : rel->inputs) branches.push_back(relation(input, outer));
  Values columns;
  std::vector<sql::Fields> fields(branches.size());
  for (size_t i = 0; i < rel.columns().size(); ++i) {
    Values values;
    for (const Rows& branch : branches) values.push_back(branch.columns[i]);
    times_.merge(values);
    for (size_t b = 0; b < branches.size(); ++b) fields[b].push_back({branches[b].rel.columns()[i], values[b].expr});
    columns.push_back(holding(rel.columns()[i], values));
  }
  std::vector<Rel> inputs;
  for (size_t b = 0; b < branches.size(); ++b) inputs.push_back(branches[b].rel.project(fields[b]));
  return {sql::with_inputs(rel, inputs), columns};
}

// VALUES, or a table function.
CalendarRewriter::Rows CalendarRewriter::listed(const Rel& rel, const Values& outer) {
  sql::RelNode node = *rel;
  Values columns;
  for (size_t i = 0; i < node.rows.front().size(); ++i) {
    Values values;
    for (const sql::Exprs& row : node.rows) values.push_back(expression(row[i], outer));
    if (values.size() > 1) times_.merge(values);
    for (size_t row = 0; row < values.size(); ++row) node.rows[row][i] = values[row].expr;
    columns.push_back(holding(node.columns[i], values));
  }
  if (node.kind == RelKind::Function && node.rows[0][0]->name != "unnest") columns[0].type = columns[0].type.element();
  if (node.ordinality) columns.push_back({sql::col(node.columns.back()), "BIGINT"});
  return {node.rows == rel->rows ? rel : sql::make(std::move(node)), columns};
}

CalendarRewriter::Rows CalendarRewriter::relation(const Rel& rel, const Values& outer) {
  if (rel->kind == RelKind::Union) return united(rel, outer);
  if (rel->kind == RelKind::Values || rel->kind == RelKind::Function) return listed(rel, outer);
  Values own;
  if (rel->kind == RelKind::Scan) {
    for (const sql::Field& field : rel->fields)
      own.push_back(stored(rel->table, {field.value->name, field.value->type}).as_column(field.name));
    return {rel, own};
  }
  Values scope = outer;
  std::vector<Rel> inputs;
  for (const Rel& input : rel->inputs) {
    const Rows rows = relation(input, scope);
    inputs.push_back(rows.rel);
    scope = joined(rows.columns, scope);
  }
  // The fields come first.
  const Rel rewritten = sql::map_expressions(sql::with_inputs(rel, inputs), [&](const Expr& expr) {
    const Value value = expression(expr, scope);
    if (own.size() < rel->fields.size()) own.push_back(value.as_column(rel->fields[own.size()].name));
    return value.expr;
  });
  scope = joined(own, scope);
  Values columns;
  for (const std::string& name : rel.columns()) columns.push_back(column(sql::col(name), scope));
  return {rewritten, columns};
}

Expr in_calendar(engine::Syntax& syntax, const std::string& zone, const Text& written, const Expr& value,
                 const sql::Columns& columns, const TimeKinds& kinds) {
  const sql::TableName table{"dw", "rows"};
  const Zoning zoning{zone, {{table, kinds}}};
  if (zoning.is_utc()) return value;
  CalendarRewriter rewriter(syntax, zoning);
  Values scope;
  for (const sql::Column& column : columns) scope.push_back(rewriter.stored(table, column));
  try {
    return rewriter.expression(value, scope).expr;
  } catch (const Underivable& time) {
    throw time.at(written.at(0));
  }
}

}  // namespace granary::plan
