#include "plan/derive/signed_changes.hpp"

#include <algorithm>

#include "plan/derive/restrict.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::Rel;
using sql::RelKind;

Rel stored_changes(Evaluator& evaluator, const Rel& rel) {
  Rel rows = signed_changes(evaluator, rel);
  if (!rows || rows->kind == RelKind::Scan) return rows;
  const engine::Scratch result = evaluator.scratch().stash("changes", evaluator.resolve(rows));
  return result.count == 0 ? Rel{} : result.rows;
}

// The operator over signed rows in place of its first input.
Rel applied(Evaluator& evaluator, const Rel& op, const Rel& signed_rows) {
  sql::RelNode node = *op;
  if (node.kind == RelKind::Project) node.fields.push_back({sign_column, sql::col(sign_column)});
  return driven_by(evaluator, sql::make(std::move(node)), {signed_rows, signed_rows});
}

// The changed left rows meet the right as it is now, and the left as it was meets the right's changes.
std::vector<Rel> through_inner_join(Evaluator& evaluator, const Rel& join) {
  std::vector<Rel> parts;
  if (const Rel left = stored_changes(evaluator, join->inputs[0])) parts.push_back(applied(evaluator, join, left));
  if (const Rel right = stored_changes(evaluator, join->inputs[1])) {
    const Rel swapped = join->inputs[1].join(sql::JoinKind::Inner, evaluator.before(join->inputs[0]), join->condition);
    parts.push_back(applied(evaluator, swapped, right));
  }
  return parts;
}

// Likewise, but an old row that a changed lookup bears on is evaluated twice: to take it back, and to give it anew.
std::vector<Rel> row_by_row(Evaluator& evaluator, const Rel& op) {
  std::vector<Rel> parts;
  for (const Dependency& dependency : dependencies(op)) {
    const Rel changed = stored_changes(evaluator, dependency.core);
    if (!changed) continue;
    if (!parts.empty() || dependency.matches.empty() || any_null(dependency.matches, &Match::theirs))
      throw NeedsWholeGroups();
    const Restriction by = restriction(evaluator.scratch(), changed, dependency.matches);
    const Rel marked = evaluator.keep("rows", restrict(evaluator, evaluator.before(op->inputs[0]), by)).rows;
    parts.push_back(applied(evaluator, op, with_sign(marked, 1)));
    parts.push_back(applied(evaluator, evaluator.before(op), with_sign(marked, -1)));
  }
  const Rel rows =
      dependencies(op).empty() ? signed_changes(evaluator, op->inputs[0]) : stored_changes(evaluator, op->inputs[0]);
  if (rows) parts.push_back(applied(evaluator, op, rows));
  return parts;
}

}  // namespace

Rel signed_changes(Evaluator& evaluator, const Rel& query) {
  if (!evaluator.may_change(query)) return {};
  std::vector<Rel> parts;
  if (query->kind == RelKind::Scan) {
    const engine::Scratch net =
        evaluator.scratch().stash("changes", netted(evaluator.changed_feed(query->table)->changes, query->fields));
    return net.count == 0 ? Rel{} : net.rows;
  }
  if (query->kind == RelKind::Union) {
    for (const Rel& branch : query->inputs) {
      if (const Rel rows = signed_changes(evaluator, branch.renamed(query.columns()))) parts.push_back(rows);
    }
  } else if (is_plain_inner_join(query)) {
    parts = through_inner_join(evaluator, query);
  } else if (query->kind == RelKind::Join || query->kind == RelKind::Filter || query->kind == RelKind::Project) {
    parts = row_by_row(evaluator, query);
  } else {
    throw NeedsWholeGroups();
  }
  for (Rel& part : parts) part = part.select(concat(query.columns(), {sign_column}));
  return parts.empty() ? Rel{} : sql::union_all(parts);
}

}  // namespace granary::plan
