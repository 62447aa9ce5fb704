#include "plan/derive/signed_changes.hpp"

#include <algorithm>

#include "base/names.hpp"
#include "plan/derive/restrict.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::Rel;
using sql::RelKind;

class Deriver {
 public:
  explicit Deriver(Evaluator& evaluator) : evaluator_(evaluator), stages_(evaluator.stages()) {}

  Rel changes(const Rel& rel, Netting netting) {
    if (!evaluator_.may_change(rel)) return {};
    if (rel->kind == RelKind::Scan) return scan(rel, netting);
    std::vector<Rel> parts;
    if (rel->kind == RelKind::Union) {
      for (const Rel& branch : rel->inputs) parts.push_back(changes(branch.renamed(rel.columns()), netting));
    } else {
      parts = is_plain_inner_join(rel) ? inner_join(rel) : row_by_row(rel, netting);
    }
    return either(parts, concat(rel.columns(), {sign_column}));
  }

  SignedChanges result;

 private:
  Rel scan(const Rel& rel, Netting netting) {
    const Feed& feed = *evaluator_.changed_feed(rel->table);
    sql::Fields fields = rel->fields;
    fields.push_back({sign_column, sql::col(sign_column)});
    const Rel rows = feed.changes.project(fields);
    if (netting == Netting::ByTheCaller && feed.change_count) return stages_.add("changes", StageKind::Inline, rows);
    // An update that touches no column that is read cancels out here.
    Names read;
    for (const sql::Field& field : fields) read.push_back(field.value->name);
    const bool reads_all = is_subset(feed.changes.columns(), read);
    return result.of_feeds.emplace_back(stages_.store("changes", reads_all ? rows : netted(feed.changes, rel->fields)));
  }

  Rel stored_changes(const Rel& rel) {
    Rel rows = changes(rel, Netting::AtTheScans);
    return !rows || stages_.is_stored(rows) ? rows : stages_.store("changes", evaluator_.resolve(rows));
  }

  // The operator over signed rows in place of its first input.
  Rel applied(const Rel& op, const Rel& signed_rows) {
    sql::RelNode node = *op;
    if (node.kind == RelKind::Project) node.fields.push_back({sign_column, sql::col(sign_column)});
    return driven_by(evaluator_, sql::make(std::move(node)), {signed_rows, signed_rows});
  }

  // The changed left rows meet the right as it is now, and the left as it was meets the right's changes.
  std::vector<Rel> inner_join(const Rel& join) {
    std::vector<Rel> parts;
    if (const Rel left = stored_changes(join->inputs[0])) parts.push_back(applied(join, left));
    if (const Rel right = stored_changes(join->inputs[1])) {
      const Rel old_left = evaluator_.before(join->inputs[0]);
      parts.push_back(applied(join->inputs[1].join(sql::JoinKind::Inner, old_left, join->condition), right));
    }
    return parts;
  }

  // Likewise, but an old row that a changed lookup bears on is evaluated twice: to take it back, and to give it anew.
  std::vector<Rel> row_by_row(const Rel& op, Netting netting) {
    const std::vector<Dependency> lookups = dependencies(op);
    std::vector<Rel> parts;
    std::vector<Guard> earlier;
    for (const Dependency& dependency : lookups) {
      const Rel changed = stored_changes(dependency.core);
      if (!changed) continue;
      const Guard has_changed = stages_.any(changed);
      if (dependency.matches.empty() || any_null(dependency.matches, &Match::theirs)) {
        result.escapes.push_back({has_changed, "a change may bear on rows that no equality ties to it"});
        continue;
      }
      for (const Guard& other : earlier)
        result.escapes.push_back({sql::all_of({other, has_changed}), "two lookups of one row may have changed"});
      earlier.push_back(has_changed);
      const Restriction by = restriction(stages_, changed, dependency.matches);
      const Rel marked = evaluator_.keep("rows", restrict(evaluator_, evaluator_.before(op->inputs[0]), by)).rows;
      parts.push_back(applied(op, with_sign(marked, 1)));
      parts.push_back(applied(evaluator_.before(op), with_sign(marked, -1)));
    }
    const Rel rows = lookups.empty() ? changes(op->inputs[0], netting) : stored_changes(op->inputs[0]);
    if (rows) parts.push_back(applied(op, rows));
    return parts;
  }

  Evaluator& evaluator_;
  Stages& stages_;
};

}  // namespace

bool has_signed_changes(const Evaluator& evaluator, const Rel& query) {
  if (query->kind == RelKind::Scan || !evaluator.may_change(query)) return true;
  const auto has_them = [&](const Rel& below) { return has_signed_changes(evaluator, below); };
  if (query->kind == RelKind::Union || is_plain_inner_join(query)) return std::ranges::all_of(query->inputs, has_them);
  if (query->kind != RelKind::Join && query->kind != RelKind::Filter && query->kind != RelKind::Project) return false;
  return has_them(query->inputs[0]) && std::ranges::all_of(dependencies(query), has_them, &Dependency::core);
}

SignedChanges signed_changes(Evaluator& evaluator, const Rel& query, Netting netting) {
  Deriver deriver(evaluator);
  deriver.result.rows = deriver.changes(query, netting);
  return std::move(deriver.result);
}

}  // namespace granary::plan
