#include "compile/ties.hpp"

#include <algorithm>

#include "compile/bind/functions.hpp"
#include "sql/walk.hpp"

namespace granary::compile {
namespace {

using sql::Expr;
using Order = std::vector<sql::SortKey>;

void append(Order& order, const sql::Exprs& values, const sql::Exprs& constant = {}) {
  for (const Expr& value : values) {
    const auto is_it = [&](const Expr& other) { return sql::equal(other, value); };
    if (sql::columns_in(value).empty() || std::ranges::any_of(constant, is_it)) continue;
    if (std::ranges::none_of(order, is_it, &sql::SortKey::value)) order.push_back({value});
  }
}

Expr settle(const Expr& expr, const Names& columns) {
  sql::ExprNode node = *expr;
  if (node.kind == sql::ExprKind::Aggregate && is_order_sensitive(node.name)) append(node.argument_order, node.args);
  if (node.kind != sql::ExprKind::Window) return sql::make(std::move(node));

  const bool by_position = contains({"row_number", "ntile", "lag", "lead"}, node.name);
  const bool ranks = contains({"rank", "dense_rank", "rank_dense", "percent_rank", "cume_dist", "fill"}, node.name);
  const bool picks = is_order_sensitive(node.name) || node.name.ends_with("_value");
  const sql::Frame& frame = node.frame;
  const bool is_whole = frame.start.starts_with("UNBOUNDED") && frame.end.starts_with("UNBOUNDED");
  const bool counts_rows = frame.unit == "ROWS" && frame.exclude != "GROUP" && frame.exclude != "TIES";
  const bool takes_first = node.name == "first_value" && frame.unit.empty();
  if (by_position || takes_first || (counts_rows && !ranks && (picks || !is_whole))) {
    append(node.order, sql::cols(columns), node.partition);
  } else if (picks) {
    // More keys in the window's own order would change which rows are peers.
    if (node.argument_order.empty() && !node.distinct) node.argument_order = node.order;
    append(node.argument_order, node.args);
  }
  return sql::make(std::move(node));
}

}  // namespace

sql::Rel settle_ties(const sql::Rel& rel) {
  sql::Rel settled = sql::map_children(rel, settle_ties);
  if (settled->kind == sql::RelKind::Limit) {
    sql::RelNode node = *settled;
    append(node.order, sql::cols(node.columns));
    return sql::make(std::move(node));
  }
  if (settled->kind != sql::RelKind::Aggregate && settled->kind != sql::RelKind::Window) return settled;
  return sql::map_expressions(settled, [&](const Expr& expr) { return settle(expr, settled->inputs[0].columns()); });
}

}  // namespace granary::compile
