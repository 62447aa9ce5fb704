#include "sql/trino/lower.hpp"

#include "base/names.hpp"
#include "sql/trino/types.hpp"
#include "sql/walk.hpp"

namespace granary::sql::trino {
namespace {

bool is_summary(const ExprNode& node) {
  return node.kind == ExprKind::Aggregate || node.kind == ExprKind::Window;
}

bool gives_one_row(const Rel& rel) {
  if (rel->kind == RelKind::Project && !std::ranges::any_of(expressions(*rel), has_unnest))
    return gives_one_row(rel->inputs[0]);
  return (rel->kind == RelKind::Aggregate && rel->group_count == 0) || rel->limit == 1;
}

// So a value is in the frame if its first row is, whichever of several peers is taken for that.
bool starts_with_partition(const ExprNode& window) {
  const Frame& frame = window.frame;
  return frame.start == "UNBOUNDED PRECEDING" && (frame.unit != "ROWS" || frame.end == "UNBOUNDED FOLLOWING");
}

Expr exists(const Rel& rows) {
  return make({.kind = ExprKind::Exists, .subquery = rows.node()});
}

// IN and ANY, by EXISTS. They are NULL where no row matches, but one might.
Expr by_existence(const ExprNode& any, const Rel& rows) {
  Exprs tests;
  for (size_t i = 0; i < any.args.size(); ++i) tests.push_back(infix(any.args[i], any.name, col(rows.columns()[i])));
  const Expr might =
      tests.size() > 1
          ? exists(rows.filter(is_null(all_of(tests))))
          : any_of({exists(rows.filter(any_is_null(rows.columns()))), all_of({is_null(any.args[0]), exists(rows)})});
  return case_of({exists(rows.filter(all_of(tests))), boolean(true), might, null(), boolean(false)});
}

class Lowering {
 public:
  Rel lower(const Rel& rel) {
    if (rel->kind == RelKind::Opaque) throw Untranslatable("SQL that only DuckDB runs");
    if (rel->kind == RelKind::Join) return lower_join(rel);
    const Exprs own = expressions(*rel);
    if (std::ranges::any_of(own, has_subquery)) return lower(without_subqueries(rel));
    if (rel->kind == RelKind::Project && std::ranges::any_of(own, has_unnest)) return lower(without_unnest(rel));
    const bool summarises = rel->kind == RelKind::Aggregate || rel->kind == RelKind::Window;
    const auto is_one = [](const Field& field) { return is_summary(*field.value); };
    if (summarises && !std::ranges::all_of(rel->fields | std::views::drop(rel->group_count), is_one))
      return lower(split(rel));
    std::vector<Rel> inputs;
    for (const Rel& input : rel->inputs) inputs.push_back(lower(input));
    const Rel whole = with_inputs(rel, inputs);
    return rel->kind == RelKind::Window ? with_ranks(whole) : whole;
  }

 private:
  std::string fresh(std::string_view stem) { return fmt("_{}:{}", stem, ++names_given_); }

  Rel lower_join(const Rel& rel) {
    const Rel& left = rel->inputs[0];
    const Rel& right = rel->inputs[1];
    if (has_subquery(rel->condition)) {
      return lower(rel->join == JoinKind::Inner ? left.join(rel->join, right, boolean(true)).filter(rel->condition)
                                                : left.join(rel->join, right.filter(rel->condition), boolean(true)));
    }
    if (right->outer.empty()) return with_inputs(rel, {lower(left), lower(right)});
    if (right->kind == RelKind::Function && rel->join == JoinKind::Inner) return with_inputs(rel, {lower(left), right});
    return lower(decorrelated(left, left, rel->join, right, rel->condition));
  }

  // The right side is worked out once for each different set of values that it takes from the left, all of which
  // `source` has, and is joined back by those.
  Rel decorrelated(const Rel& left, const Rel& source, JoinKind kind, const Rel& right, const Expr& condition) {
    if (right->outer.empty()) return left.join(kind, right, condition);
    const std::string prefix = fresh("outer") + ".";
    const Rel domain = source.select(right->outer).distinct().prefixed(prefix);
    const Rel bound(substitute(exists(right), fields_of(right->outer, prefix))->subquery);
    return left.join(kind, for_each_of(domain, bound), all_of({condition, equal_on(right->outer, prefix, true)}))
        .without(domain.columns());
  }

  // `rel`, which refers to the columns of `domain`, for each row of that. The result has the columns of both.
  Rel for_each_of(const Rel& domain, const Rel& rel) {
    const Names& keys = domain.columns();
    if (rel->outer.empty() || rel->kind == RelKind::Function) return domain.join(JoinKind::Inner, rel, boolean(true));
    if (rel->kind == RelKind::Filter && rel->inputs[0]->outer.empty())
      return domain.join(JoinKind::Inner, rel->inputs[0], rel->condition);
    if (rel->kind == RelKind::Values || rel->kind == RelKind::Union) return each_branch(domain, rel);
    if (rel->kind == RelKind::Opaque) throw Untranslatable("SQL that only DuckDB runs");
    RelNode node = *rel;
    node.inputs[0] = for_each_of(domain, node.inputs[0]);
    if (node.kind == RelKind::Limit) return first_of_each(node, keys);
    if (node.kind == RelKind::Project || node.kind == RelKind::Aggregate) {
      const Fields passed = fields_of(keys);
      node.fields.insert(node.fields.begin(), passed.begin(), passed.end());
      if (node.kind == RelKind::Aggregate) node.group_count += keys.size();
    }
    const ExprMap partitioned = [&](const Expr& expr) {
      if (expr->kind != ExprKind::Window) return map_operands(expr, partitioned);
      ExprNode window = *expr;
      for (const Expr& key : cols(keys)) window.partition.push_back(key);
      return make(std::move(window));
    };
    const Rel result = map_expressions(make(std::move(node)), partitioned);
    return rel->kind == RelKind::Aggregate && rel->group_count == 0 ? with_empty_groups(domain, rel, result) : result;
  }

  Rel each_branch(const Rel& domain, const Rel& rel) {
    std::vector<Rel> branches;
    for (const Exprs& row : rel->rows) {
      Fields fields;
      for (size_t i = 0; i < row.size(); ++i) fields.push_back({rel.columns()[i], row[i]});
      branches.push_back(domain.with(fields));
    }
    for (const Rel& input : rel->inputs)
      branches.push_back(for_each_of(domain, input).select(concat(domain.columns(), input.columns())));
    return union_all(branches);
  }

  Rel first_of_each(const RelNode& limit, const Names& keys) {
    const Expr rank = col(fresh("rank"));
    Exprs tests{infix(rank, ">", integer(limit.offset))};
    if (limit.limit) tests.push_back(infix(rank, "<=", integer(limit.offset + *limit.limit)));
    return limit.inputs[0]
        .window({{rank->name, over(call("row_number", {}), cols(keys), limit.order)}})
        .filter(all_of(tests))
        .without({rank->name});
  }

  // An aggregate with no groups gives a row even of no rows.
  Rel with_empty_groups(const Rel& domain, const Rel& summary, const Rel& grouped) {
    const std::string prefix = fresh("group") + ".";
    Fields fields = fields_of(domain.columns());
    for (const Field& field : summary->fields) {
      const Expr value = col(prefix + field.name);
      fields.push_back({field.name, field.value->name == "count" ? coalesce({value, integer(0)}) : value});
    }
    return domain.join(JoinKind::Left, grouped.prefixed(prefix), equal_on(domain.columns(), prefix, true))
        .project(fields);
  }

  Rel without_subqueries(const Rel& rel) {
    const Rel source = rel->inputs.empty() ? Rel() : rel->inputs[0];
    if (!source) throw Untranslatable("a subquery in VALUES or in a table function", "select");
    Rel input = source;
    const auto join_one = [&](const Rel& one_row) {
      input = decorrelated(input, is_subset(one_row->outer, source.columns()) ? source : input, JoinKind::Left, one_row,
                           boolean(true));
    };
    const ExprMap lifted = [&](const Expr& whole) -> Expr {
      const Expr expr = map_operands(whole, lifted);
      if (!expr->subquery) return expr;
      const Rel rows(expr->subquery);
      if (expr->kind == ExprKind::Any) return lifted(by_existence(*expr, rows));
      const Expr value = col(fresh("found"));
      if (expr->kind == ExprKind::Exists) {
        join_one(rows.project({{value->name, boolean(true)}}).distinct());
        return not_null(value);
      }
      if (gives_one_row(rows)) {
        join_one(rows.renamed({value->name}));
        return value;
      }
      const Expr count = col(fresh("rows"));
      join_one(rows.group(
          {}, {{value->name, aggregate("arbitrary", {col(rows.columns().at(0))})}, {count->name, count_rows()}}));
      return if_else(infix(count, ">", integer(1)),
                     call("error", {text("More than one row returned by a subquery used as an expression")}), value);
    };
    RelNode node = *map_expressions(rel, lifted);
    node.inputs[0] = input;
    return make(std::move(node)).select(rel.columns());
  }

  // Takes the innermost ones, which go side by side.
  Rel without_unnest(const Rel& rel) {
    Exprs lists;
    Names items;
    const ExprMap lifted = [&](const Expr& expr) {
      if (expr->kind != ExprKind::Call || expr->name != "unnest" || std::ranges::any_of(expr->args, has_unnest))
        return map_operands(expr, lifted);
      if (expr->args.size() > 1) throw Untranslatable("unnest() with options", "unnest");
      lists.push_back(expr->args[0]);
      return col(items.emplace_back(fresh("item")));
    };
    const Rel project = map_expressions(rel, lifted);
    return with_inputs(
        project, {rel->inputs[0].join(JoinKind::Inner, table_function(call("unnest", lists), items), boolean(true))});
  }

  // Trino's windows take neither an order of their own nor DISTINCT, so a window beneath numbers the rows for them.
  Rel with_ranks(const Rel& rel) {
    Fields ranks;
    const auto rank = [&](const Exprs& partition, const std::vector<SortKey>& order) {
      return col(ranks.emplace_back(fresh("rank"), over(call("row_number", {}), partition, order)).name);
    };
    RelNode node = *map_expressions(rel, [&](const Expr& expr) {
      ExprNode window = *expr;
      if (window.distinct && starts_with_partition(window) && !window.args.empty()) {
        Exprs alike = window.partition;
        alike.insert(alike.end(), window.args.begin(), window.args.end());
        if (window.filter) alike.push_back(window.filter);
        const Expr is_first = eq(rank(alike, window.order), integer(1));
        window.filter = window.filter ? all_of({window.filter, is_first}) : is_first;
        window.distinct = false;
      }
      std::vector<SortKey>& order = window.argument_order;
      if (order.empty() || window.name.starts_with("quantile") || window.name == "median")
        return make(std::move(window));
      if (window.name.starts_with("arg") || window.name.ends_with("_by"))
        order.insert(order.begin(), {window.args.at(1), window.name.contains("max")});
      order = {{rank(window.partition, order)}};
      return make(std::move(window));
    });
    if (ranks.empty()) return rel;
    node.inputs[0] = node.inputs[0].window(ranks);
    return make(std::move(node)).select(rel.columns());
  }

  Rel split(const Rel& rel) {
    RelNode node = *rel;
    node.fields.resize(node.group_count);
    const ExprMap lifted = [&](const Expr& expr) {
      return is_summary(*expr) ? col(node.fields.emplace_back(fresh("part"), expr).name) : map_operands(expr, lifted);
    };
    Fields computed;
    for (const Field& field : rel->fields | std::views::drop(rel->group_count))
      computed.push_back({field.name, lifted(field.value)});
    return make(std::move(node)).with(computed).select(rel.columns());
  }

  int names_given_ = 0;
};

}  // namespace

Rel lowered(const Rel& rel) {
  return Lowering().lower(rel);
}

Ordered with_order(const Rel& rel) {
  if (rel->kind != RelKind::Limit && rel->kind != RelKind::Project) return {rel};
  Ordered inner = rel->order.empty() ? with_order(rel->inputs[0]) : Ordered{rel->inputs[0]};
  Fields keys;
  for (const SortKey& key : rel->order) {
    keys.push_back({fmt("_order:{}", keys.size()), key.value});
    inner.order.push_back({col(keys.back().name), key.descending, key.nulls_first});
  }
  if (inner.order.empty()) return {rel};
  if (rel->kind == RelKind::Limit) {
    const Rel keyed = inner.rows.with(keys);
    return {rel->limit || rel->offset > 0 ? keyed.sorted(inner.order, rel->limit, rel->offset) : keyed, inner.order};
  }
  Fields fields = rel->fields;
  for (const SortKey& key : inner.order) fields.push_back({key.value->name, key.value});
  return {inner.rows.project(fields), inner.order};
}

}  // namespace granary::sql::trino
