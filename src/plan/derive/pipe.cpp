#include "plan/derive/pipe.hpp"

#include <algorithm>

#include "plan/derive/parameters.hpp"
#include "plan/derive/prune.hpp"
#include "sql/exact.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::col;
using sql::Expr;
using sql::JoinKind;
using sql::Rel;
using sql::RelKind;

// The columns that a changed row has without a group, a window or a lookup being evaluated for it.
Names direct_columns(const Rel& rel) {
  if (rel->inputs.empty() || rel->kind == RelKind::Union) return rel.columns();
  const Names below = direct_columns(rel->inputs[0]);
  if (is_plain_inner_join(rel)) return concat(below, direct_columns(rel->inputs[1]));
  if (rel->kind != RelKind::Project && rel->kind != RelKind::Aggregate) return below;
  Names direct;
  for (size_t i = 0; i < (rel->kind == RelKind::Project ? rel->fields.size() : rel->group_count); ++i) {
    const sql::Field& field = rel->fields[i];
    if (!sql::has_subquery(field.value) && sql::reads_only(field.value, below)) direct.push_back(field.name);
  }
  return direct;
}

// Null stands for no rows.
Rel either(std::vector<Rel> parts, const Names& columns) {
  std::erase_if(parts, [](const Rel& part) { return !part; });
  for (Rel& part : parts) part = part.select(columns);
  return parts.empty() ? Rel{} : sql::union_all(parts);
}

// For each operator, bottom up: at least every row that it gave before and no longer gives, or the reverse, cut down
// to the columns that are wanted of it. Over histories that means at any instant.
class Deriver {
 public:
  Deriver(Evaluator& evaluator, const Rel& query)
      : evaluator_(evaluator), scratch_(evaluator.scratch()), reads_loose_(sql::reads_loose(query)) {}

  Rel changes(const Rel& rel, const Names& wanted) {
    if (!evaluator_.may_change(rel)) return {};
    if (rel->kind == RelKind::Scan) return scan(rel, wanted);
    if (rel->kind == RelKind::Union) return union_of(rel, wanted);
    if (const std::string cause = obstacle(rel); !cause.empty()) {
      if (std::ranges::any_of(rel->inputs, [&](const Rel& input) { return bool(stored_changes(input, {})); })) {
        throw ReachesEveryRow(cause);
      }
      return {};
    }
    if (rel->kind == RelKind::Aggregate || rel->kind == RelKind::Window) return grouped(rel, wanted);
    return is_plain_inner_join(rel) ? inner_join(rel, wanted) : row_by_row(rel, wanted);
  }

 private:
  // What is computed from two variants of a value may differ, so both must stay.
  engine::Scratch exact_values(const Rel& query) {
    const Rel rows = evaluator_.resolve(query).select(query.columns());
    const sql::Columns columns = rows.columns().empty() ? sql::Columns{} : scratch_.engine().describe(rows);
    return scratch_.stash("changes",
                          columns.empty() ? rows.distinct() : sql::group_exactly(rows, sql::typed_fields(columns)));
  }

  Rel stored(const Rel& rows) {
    if (!rows || rows->kind == RelKind::Scan) return rows;
    const engine::Scratch result = reads_loose_ ? exact_values(rows) : evaluator_.values("changes", rows);
    return result.count == 0 ? Rel{} : result.rows;
  }

  Rel stored_changes(const Rel& rel, const Names& wanted) { return stored(changes(rel, wanted)); }

  // The present rows of `rel` that match one of `others`.
  Rel matching(const Rel& rel, const Names& wanted, const Rel& others, const Matches& matches) {
    const Rel narrow = prune(rel, sql::united(wanted, sql::columns_in(our_side(matches))));
    return matches.empty() ? narrow : restrict(evaluator_, narrow, restriction(scratch_, others, matches));
  }

  Rel scan(const Rel& rel, const Names& wanted) {
    const Feed& feed = *evaluator_.changed_feed(rel->table);
    sql::Fields fields = rel->fields;
    std::erase_if(fields, [&](const sql::Field& field) { return !contains(wanted, field.name); });
    const auto is_key = [&](const sql::Field& field) {
      return contains(feed.changed_keys.columns(), field.value->name) && !sql::is_loose(field.value->type);
    };
    Rel rows;
    if (feed.changed_keys && std::ranges::all_of(fields, is_key)) {
      rows = feed.changed_keys.project(fields).distinct();
    } else {
      // An update that touches no column that is read cancels out here.
      sql::Fields read = rel->fields;
      if (evaluator_.reads_histories()) {
        for (const std::string& bound : {from_column, until_column}) read.push_back({bound, col(bound)});
      }
      rows = netted(with_stored_keys(scratch_, feed.changes), read);
    }
    const engine::Scratch result = scratch_.stash("changes", rows.select(wanted));
    return result.count == 0 ? Rel{} : result.rows;
  }

  Rel union_of(const Rel& rel, const Names& wanted) {
    std::vector<Rel> parts;
    for (const Rel& branch : rel->inputs) parts.push_back(changes(branch.renamed(rel.columns()), wanted));
    return either(parts, wanted);
  }

  // A row that was there before and isn't now is among the changes, so the present rows and the changes cover both.
  Rel inner_join(const Rel& rel, const Names& wanted) {
    const Names needed = sql::united(wanted, sql::columns_in(rel->condition));
    const Names of_left = sql::common(rel->inputs[0].columns(), needed);
    const Names of_right = sql::common(rel->inputs[1].columns(), needed);
    const Rel left = stored_changes(rel->inputs[0], of_left);
    const Rel right = stored_changes(rel->inputs[1], of_right);
    const Matches matches = matches_of(rel);
    std::vector<Rel> parts;
    if (left) {
      const Rel partners = either({matching(rel->inputs[1], of_right, left, reversed(matches)), right}, of_right);
      parts.push_back(left.join(JoinKind::Inner, partners, rel->condition));
    }
    if (right) {
      parts.push_back(matching(rel->inputs[0], of_left, right, matches).join(JoinKind::Inner, right, rel->condition));
    }
    return either(parts, wanted);
  }

  // The rows of the first input on which a change of this dependency bears.
  Rel marked(const Rel& rel, const Dependency& dependency, const Names& wanted) {
    const Rel changed = stored_changes(dependency.core, sql::columns_in(their_side(dependency.matches)));
    if (!changed) return {};
    if (const std::string cause = obstacle(rel, dependency); !cause.empty()) throw ReachesEveryRow(cause);
    const Rel& input = rel->inputs[0];
    const Expr their_null = any_null(dependency.matches, &Match::theirs);
    if (!their_null) return matching(input, wanted, changed, dependency.matches);

    const Matches rest = without_null_cases(dependency.matches);
    if (!scratch_.engine().query(changed.filter(their_null).first(1)).empty()) {
      if (rest.empty()) throw ReachesEveryRow("a NULL under NOT IN");
      return matching(input, wanted, changed, rest);
    }
    const Expr our_null = any_null(dependency.matches, &Match::ours);
    return either({matching(input, wanted, changed, dependency.matches),
                   matching(input, sql::united(wanted, sql::columns_in(our_null)), changed, rest).filter(our_null)},
                  wanted);
  }

  // As much of the operator as the wanted columns call for. Leaving a test out only lets more rows through.
  static Rel reduced(const Rel& rel, const Names& wanted) {
    const Rel& input = rel->inputs[0];
    if (rel->kind == RelKind::Join) return sql::is_subset(wanted, input.columns()) ? input : rel;
    if (rel->kind == RelKind::Filter) {
      const Names direct = direct_columns(input);
      sql::Exprs tests = sql::conjuncts(rel->condition);
      std::erase_if(tests, [&](const Expr& test) { return sql::has_subquery(test) || !sql::reads_only(test, direct); });
      return input.filter(sql::all_of(tests));
    }
    sql::Fields fields = rel->fields;
    std::erase_if(fields,
                  [&](const auto& field) { return !contains(wanted, field.name) && !sql::has_unnest(field.value); });
    return input.project(fields);
  }

  // Filters, projections, and the joins that take the left rows one at a time.
  Rel row_by_row(const Rel& rel, const Names& wanted) {
    const Rel& input = rel->inputs[0];
    const Rel op = reduced(rel, wanted);
    const bool is_needed = op.node() != input.node();
    Names needed = is_needed && op->kind == RelKind::Project ? Names{} : wanted;
    if (is_needed) needed = sql::united(needed, sql::columns_in(sql::expressions(*op)));
    if (is_needed && op->kind == RelKind::Join) needed = sql::united(needed, op->inputs[1]->outer);
    needed = sql::common(input.columns(), needed);

    std::vector<Rel> parts{changes(input, needed)};
    for (const Dependency& dependency : dependencies(rel)) parts.push_back(marked(rel, dependency, needed));
    const Rel rows = either(parts, needed);
    if (!rows || !is_needed) return either({rows}, wanted);
    const std::vector<Dependency> lookups = dependencies(op);
    if (lookups.empty()) {
      std::vector<Rel> inputs = op->inputs;
      inputs[0] = rows;
      return sql::with_inputs(op, inputs).select(wanted);
    }
    const Rel driver = stored(rows);
    if (!driver) return {};
    const bool differed =
        std::ranges::any_of(lookups, [&](const Dependency& d) { return evaluator_.may_change(d.core); });
    const auto evaluated = [&](const Rel& state) { return driven_by(evaluator_, state, {driver, driver}); };
    return either({evaluated(op), differed ? evaluated(evaluator_.before(op)) : Rel{}}, wanted);
  }

  Rel grouped(const Rel& rel, const Names& wanted) {
    const Rel& input = rel->inputs[0];
    const sql::Exprs groups = groups_of(rel);
    const bool is_window = rel->kind == RelKind::Window;
    Names needed = sql::columns_in(groups);
    const bool from_input_alone = is_window && sql::is_subset(wanted, input.columns());
    if (from_input_alone) needed = sql::united(needed, wanted);
    const Rel changed = stored_changes(input, needed);
    if (!changed) return {};

    // The groups as the operator's own rows show them.
    sql::Fields keys;
    Matches matches;
    for (size_t i = 0; i < groups.size(); ++i) {
      const Expr shown = is_window ? groups[i] : col(rel->fields[i].name);
      if (shown->kind == sql::ExprKind::Column && !std::ranges::contains(keys, shown->name, &sql::Field::name)) {
        keys.push_back({shown->name, groups[i]});
      }
      if (!has_parameter(groups[i])) matches.push_back({shown, groups[i], true});
    }
    const Rel named = changed.project(keys);
    if (sql::is_subset(wanted, named.columns())) return named.select(wanted);
    const Rel now = matching(rel, wanted, changed, matches);
    if (from_input_alone) return either({now, changed}, wanted);
    return either({now, matching(evaluator_.before(rel), wanted, changed, matches)}, wanted);
  }

  Evaluator& evaluator_;
  engine::ScratchSpace& scratch_;
  bool reads_loose_;
};

}  // namespace

std::string obstacle(const Rel& op) {
  if (op->kind == RelKind::Limit) return "a LIMIT";
  if (op->kind == RelKind::Opaque) return "SQL that isn't analysed";
  if (op->kind == RelKind::Aggregate && groups_of(op).empty()) return "an aggregate with no GROUP BY";
  if (op->kind == RelKind::Window && groups_of(op).empty()) return "a window with no PARTITION BY";
  return {};
}

std::string obstacle(const Rel& op, const Dependency& dependency) {
  if (!dependency.matches.empty() || is_plain_inner_join(op)) return {};
  return op->kind == RelKind::Join ? "a join with no equality" : "a subquery that no equality ties to the row";
}

std::optional<AffectedKeys> affected_keys(Evaluator& evaluator, const Rel& query, const Names& key) {
  const Rel changed = Deriver(evaluator, query).changes(query, key);
  if (!changed) return std::nullopt;
  const engine::Scratch keys = evaluator.values("keys", changed);
  if (keys.count == 0) return std::nullopt;
  Matches matches;
  for (const std::string& column : key) matches.push_back({col(column), col(column), true});
  return AffectedKeys{restriction(evaluator.scratch(), keys.rows, matches), keys.count};
}

}  // namespace granary::plan
