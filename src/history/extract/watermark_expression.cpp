#include "history/extract/watermark_expression.hpp"

#include <algorithm>

#include "history/schema/types.hpp"
#include "plan/bind/expression.hpp"
#include "sql/walk.hpp"

namespace granary::history {
namespace {

using sql::Expr;
using sql::ExprKind;

// Whether it is the column, or only takes a part out of it.
bool is_part(const Expr& expression, const StoredColumn& column) {
  if (expression->kind == ExprKind::Column) return true;
  const bool takes_part =
      (expression->kind == ExprKind::Slice && has_parts(column.type)) ||
      (expression->kind == ExprKind::Cast && sql::Type(expression->type).is(Family::Json)) ||
      contains({"struct_extract", "json_extract", "json_extract_string", "->", "->>"}, expression->name);
  return takes_part && !expression->args.empty() && is_part(expression->args[0], column);
}

void find_parts(const Expr& expression, const StoredColumn& column, sql::Exprs& parts) {
  if (!is_part(expression, column)) {
    for (const Expr& operand : sql::operands(expression)) find_parts(operand, column, parts);
  } else if (std::ranges::none_of(parts, [&](const Expr& part) { return sql::equal(part, expression); })) {
    parts.push_back(expression);
  }
}

Expr replaced(const Expr& expression, const Expr& part, const Expr& by) {
  if (sql::equal(expression, part)) return by;
  return sql::map_operands(expression, [&](const Expr& operand) { return replaced(operand, part, by); });
}

}  // namespace

bool has_parts(const sql::Type& type) {
  return type.is_nested() || type.is(Family::Json);
}

bool holds_times(const StoredColumn& column) {
  return column.type.is_moment() ||
         (column.type.is(Family::Text) && column.values.has(Profile::Date | Profile::Timestamp));
}

WatermarkExpression::WatermarkExpression(TableUpdate& update)
    : update_(update), column_(*update.state.column(update.state.watermark_column)), value_(sql::col(column_.name)) {
  const project::SourceTable& table = update.settings.table;
  const Converter converter = update.settings.converter().spelled(column_.spelling);
  if (holds_times(column_)) {
    value_ = converter.from_store(value_, column_.type, type_ = "TIMESTAMP");
    return;
  }
  if (table.watermark && folded(table.watermark->value) != folded(column_.name)) value_ = bound(*table.watermark);
  type_ = type_of(value_);
  if (table.changed_at) {
    const Names names = plan::names_in_expression(update.session, *table.changed_at);
    if (names.size() == 1 && same_name(names[0], column_.name)) take_changed_at(bound(*table.changed_at));
  }
  is_column_ = value_->kind == ExprKind::Column;
  if (type_.is(Family::Json) && !is_column_) {
    value_ = sql::call("json_extract_string", {value_, sql::text("$")});
    type_ = "VARCHAR";
  } else if (type_.is_moment()) {
    value_ = converter.instant_from_source(value_, type_);
    type_ = "TIMESTAMP";
  } else if (has_parts(type_)) {
    throw failed(fmt("the watermark {} holds lists or objects, which don't rise", column_.name),
                 fmt("name the member that does, like `watermark: {}.modified`", column_.name));
  }
}

Expr WatermarkExpression::bound(const Text& expression) const {
  return plan::bind_expression(update_.session, expression, {column_.name});
}

sql::Type WatermarkExpression::type_of(const Expr& expression) const {
  if (expression->kind == ExprKind::Column) return column_.type;
  return update_.session.describe(sql::no_rows({{column_.name, column_.type}}).project({{"value", expression}}))[0]
      .type;
}

void WatermarkExpression::take_changed_at(const Expr& changed_at) {
  sql::Exprs parts;
  find_parts(changed_at, column_, parts);
  const bool is_named = value_->kind != ExprKind::Column;
  const bool has_one_part = parts.size() == 1 && !has_parts(type_of(parts[0]));
  if (is_named && !(has_one_part && sql::equal(parts[0], value_))) return;
  changed_type_ = type_of(changed_at);
  if (has_one_part) {
    value_ = parts[0];
    type_ = type_of(value_);
    if (!type_.is_moment()) changed_at_ = changed_at;
  } else {
    value_ = sql::call("try", {changed_at});
    type_ = changed_type_;
  }
}

Expr WatermarkExpression::time_of(const Expr& value) const {
  const Converter converter = update_.settings.converter().spelled(column_.spelling);
  sql::Exprs times;
  if (type_.is(Family::Text)) times.push_back(converter.from_store(value, type_, "TIMESTAMP"));
  if (changed_at_) {
    const Expr stated = sql::call("try", {replaced(changed_at_, value_, value)});
    times.push_back(converter.instant_from_source(stated, changed_type_));
  }
  times.push_back(sql::null("TIMESTAMP"));
  return sql::coalesce(times);
}

std::string WatermarkExpression::format() const {
  std::string format;
  if (!changed_at_) return format;
  sql::any_node(changed_at_, [&](const sql::ExprNode& node) {
    const bool parses = node.kind == ExprKind::Call && node.name.ends_with("strptime") && node.args.size() == 2 &&
                        node.args[1]->kind == ExprKind::Literal;
    if (!parses) return false;
    const Expr& text = node.args[0]->kind == ExprKind::Cast ? node.args[0]->args[0] : node.args[0];
    if (sql::equal(text, value_)) format = node.args[1]->name;
    return true;
  });
  return format;
}

}  // namespace granary::history
