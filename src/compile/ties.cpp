#include "compile/ties.hpp"

#include <algorithm>
#include <utility>

#include "compile/bind/functions.hpp"
#include "sql/exact.hpp"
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

bool is_float(const std::string& type) {
  return type == "DOUBLE" || type == "FLOAT";
}

// -0.0 + 0 is 0.0.
Expr with_one_zero(const Expr& value, const std::string& type) {
  return sql::infix(value, "+", sql::literal("0", type));
}

// Which of several equal values an operator over `rows` gives.
class Variants {
 public:
  Variants(const sql::Rel& rows, const TypesOf& types_of) : rows_(rows), types_of_(types_of) {}

  void append_to(Order& order) const {
    sql::Exprs values;
    for (const sql::SortKey& key : order) values.push_back(key.value);
    const Names types = types_of_(rows_, values);
    for (size_t i = 0; i < types.size(); ++i) {
      if (const Expr variant = sql::variant_of(values[i], types[i])) order.push_back({variant});
    }
  }

  // `written` is the function before its ties were settled.
  Expr in_function(const Expr& function, const Expr& written) const {
    sql::ExprNode node = *function;
    if (node.order.size() > written->order.size()) append_to(node.order);
    if (!node.distinct && !node.argument_order.empty()) append_to(node.argument_order);
    const bool is_extreme = contains({"min", "max"}, node.name) && node.args.size() == 1;
    const bool picks = is_extreme || node.distinct || contains({"median", "mode", "quantile_disc"}, node.name);
    if (!picks || node.args.empty() || node.name == "count") return sql::make(std::move(node));
    const Names types = types_of_(rows_, {node.args[0]});
    if (types.empty() || !sql::is_loose(types[0])) return sql::make(std::move(node));
    if (is_float(types[0])) {
      for (sql::SortKey& key : node.argument_order) {
        if (sql::equal(key.value, node.args[0])) key.value = with_one_zero(key.value, types[0]);
      }
      node.args[0] = with_one_zero(node.args[0], types[0]);
    } else if (is_extreme && node.kind == sql::ExprKind::Aggregate) {
      node.argument_order = {{node.args[0], node.name == "max"}, {sql::variant_of(node.args[0], types[0])}};
      node.name = "first";
      node.distinct = false;
    }
    return sql::make(std::move(node));
  }

  sql::Rel in_groups(const sql::Rel& groups) const {
    sql::RelNode node = *groups;
    sql::Exprs keys = sql::expressions(node);
    keys.resize(node.group_count);
    const Names types = types_of_(rows_, keys);
    for (size_t i = 0; i < types.size(); ++i) {
      if (is_float(types[i])) {
        node.fields[i].value = with_one_zero(keys[i], types[i]);
      } else if (sql::is_loose(types[i])) {
        const std::string name = std::exchange(node.fields[i].name, "_group." + node.fields[i].name);
        node.fields.push_back({name, sql::aggregate("arg_min", {keys[i], sql::variant_of(keys[i], types[i])})});
      }
    }
    return sql::make(std::move(node)).select(groups.columns());
  }

 private:
  const sql::Rel& rows_;
  const TypesOf& types_of_;
};

}  // namespace

sql::Rel settle_ties(const sql::Rel& rel, const TypesOf& types_of) {
  sql::Rel settled = sql::map_children(rel, [&](const sql::Rel& child) { return settle_ties(child, types_of); });
  if (settled->kind == sql::RelKind::Limit) {
    sql::RelNode node = *settled;
    append(node.order, sql::cols(node.columns));
    if (types_of) Variants(rel->inputs[0], types_of).append_to(node.order);
    return sql::make(std::move(node));
  }
  if (settled->kind != sql::RelKind::Aggregate && settled->kind != sql::RelKind::Window) return settled;
  const Variants variants(rel->inputs[0], types_of);
  settled = sql::map_expressions(settled, [&](const Expr& expr) {
    const Expr ordered = settle(expr, rel->inputs[0].columns());
    const bool is_function = expr->kind == sql::ExprKind::Aggregate || expr->kind == sql::ExprKind::Window;
    return types_of && is_function ? variants.in_function(ordered, expr) : ordered;
  });
  return types_of && settled->group_count > 0 ? variants.in_groups(settled) : settled;
}

}  // namespace granary::compile
