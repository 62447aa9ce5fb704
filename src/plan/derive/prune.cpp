#include "plan/derive/prune.hpp"

#include "base/names.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::Expr;
using sql::Rel;
using sql::RelKind;

Expr prune_subqueries(const Expr& expr) {
  Expr pruned = sql::map_operands(expr, prune_subqueries);
  if (!pruned->subquery) return pruned;
  const Rel subquery(pruned->subquery);
  return sql::with_subquery(pruned,
                            prune(subquery, pruned->kind == sql::ExprKind::Exists ? Names{} : subquery.columns()));
}

Rel prune_union(const Rel& rel, const Names& wanted) {
  std::vector<Rel> branches;
  for (const Rel& branch : rel->inputs) {
    Names own;
    for (size_t i = 0; i < rel.columns().size(); ++i) {
      if (contains(wanted, rel.columns()[i])) own.push_back(branch.columns()[i]);
    }
    branches.push_back(prune(branch, own));
  }
  return sql::union_all(branches);
}

// May keep more than is wanted.
Rel narrowed(const Rel& rel, const Names& wanted) {
  if (rel->kind == RelKind::Opaque) return rel;
  if (rel->kind == RelKind::Union) return prune_union(rel, wanted);
  sql::RelNode node = *rel;
  node.fields.clear();
  for (size_t i = 0; i < rel->fields.size(); ++i) {
    const sql::Field& field = rel->fields[i];
    if (i < node.group_count || contains(wanted, field.name) || sql::has_unnest(field.value))
      node.fields.push_back(field);
  }
  if (node.kind == RelKind::Window && node.fields.empty()) return narrowed(node.inputs[0], wanted);
  const Rel own = sql::map_expressions(sql::make(std::move(node)), prune_subqueries);

  Names needed = sql::columns_in(sql::expressions(*own));
  if (own->kind != RelKind::Project && own->kind != RelKind::Aggregate) needed = united(needed, wanted);
  std::vector<Rel> inputs = own->inputs;
  for (size_t i = inputs.size(); i-- > 0;) {  // right first: a lateral side needs columns of the left
    inputs[i] = narrowed(inputs[i], needed);
    needed = united(needed, inputs[i]->outer);
  }
  return sql::with_inputs(own, inputs);
}

}  // namespace

Rel prune(const Rel& rel, const Names& columns) {
  return narrowed(rel, columns).select(columns);
}

}  // namespace granary::plan
