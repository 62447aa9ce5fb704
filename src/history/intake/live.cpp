#include "history/intake/live.hpp"

#include "history/extract/watermark_bound.hpp"
#include "history/schema/types.hpp"
#include "plan/bind/expression.hpp"

namespace granary::history {
namespace {

using sources::Comparison;

// With those that decide whether a row counts.
Names needed_columns(TableUpdate& update, const Need& need) {
  const project::SourceTable& table = update.settings.table;
  Names columns = concat(sql::names_of(*need.columns), values_of(table.key));
  for (const project::ColumnSetting& column : table.columns) columns.push_back(column.name.value);
  std::vector<std::optional<Text>> expressions{table.changed_at, table.delete_when};
  for (const project::Check& check : table.checks) expressions.emplace_back(check.predicate);
  for (const std::optional<Text>& expression : expressions) {
    if (!expression) continue;
    columns = concat(concat(columns, {std::string(trim(expression->value))}),
                     plan::names_in_expression(update.session, *expression));
  }
  Names at_source;
  for (const std::string& column : columns) at_source = concat(at_source, update.settings.source_names(column));
  return at_source;
}

// The comparison as a source takes it, or for the equality of a time two that must both hold. None if it can't.
std::vector<Comparison> at_source(TableUpdate& update, const plan::ConstantTest& test, const sql::Type& type) {
  const std::string& column = test.column;
  if (update.settings.map_of(column) != nullptr) return {};
  // Beside anything but text, it is the column of text that is converted.
  if (type.is(Family::Text) && update.session.describe(sql::values({"value"}, {{test.constant}}))[0].type != type)
    return {};
  const sql::Expr common = sql::call("try", {sql::coalesce({sql::null(type), test.constant})});
  const engine::Cell value = update.session.query(sql::values({"value"}, {{common}})).at(0).at(0);
  if (!value) return {};
  Comparison comparison{.column = update.settings.source_names(column), .value = *value, .op = test.op};
  if (type.is_number()) {
    comparison.kind = Comparison::Kind::Number;
    return value->find_first_not_of("0123456789+-.e") == std::string::npos ? std::vector{comparison}
                                                                           : std::vector<Comparison>();
  }
  if (type.is(Family::Text) || type.is(Family::Uuid)) return {comparison};
  const std::optional<Instant> time = type.is_moment() ? parse_instant(*value) : std::nullopt;
  if (!time) return {};
  std::vector<Comparison> bounds;
  for (const std::string& op : test.op == "=" ? Names{">=", "<="} : Names{test.op}) {
    // A date is on the source's clock already.
    const bool is_date = type.is(Family::Date);
    const std::chrono::days margin(is_date ? (op == ">=" ? -1 : 1) : 0);
    bounds.push_back({comparison.column, Comparison::Kind::Time, to_text(*time + margin),
                      is_date ? to_text(*time) : local_bound(update.settings, update.session, *time, op), op});
  }
  return bounds;
}

void add_filter(sources::Request& request, TableUpdate& update, const Need& need,
                const plan::ScanFilter& alternatives) {
  sources::Filter filter;
  for (const plan::ConstantTest& test : alternatives) {
    const std::vector<Comparison> comparisons =
        at_source(update, test, sql::find_column(*need.columns, test.column)->type);
    if (comparisons.empty()) return;
    filter.push_back(comparisons.front());
    if (comparisons.size() > 1 && alternatives.size() == 1) request.filters.push_back({comparisons.back()});
  }
  request.filters.push_back(std::move(filter));
}

}  // namespace

void narrow(sources::Request& request, TableUpdate& update, const Need& need) {
  const project::SourceTable& table = update.settings.table;
  // The id of a row with no key is a digest of all its columns.
  if (need.columns && sql::find_column(*need.columns, row_id_column) == nullptr)
    request.columns = needed_columns(update, need);
  for (const plan::ScanFilter& filter : need.filters) add_filter(request, update, need, filter);
  if (!need.window || !table.changed_at) return;
  // A `changed_at` that is an expression is the name of no column, and so narrows nothing.
  const Instant from = update.clock - *need.window;
  request.bound = {update.settings.source_names(std::string(trim(table.changed_at->value))), Comparison::Kind::Time,
                   to_text(from), local_bound(update.settings, update.session, from, ">=")};
}

sql::Rel within_window(const TableUpdate& update, const sql::Rel& rows, const Need& need) {
  if (!need.window) return rows;
  const sql::Expr time = sql::col(stated_column);
  return rows.filter(sql::all_of({sql::infix(time, ">", sql::instant(update.clock - *need.window)),
                                  sql::infix(time, "<=", sql::instant(update.clock))}));
}

}  // namespace granary::history
