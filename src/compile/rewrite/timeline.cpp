#include "compile/rewrite/timeline.hpp"

#include <algorithm>

#include "compile/feed.hpp"
#include "compile/rewrite/dependency.hpp"
#include "sql/walk.hpp"

namespace granary::compile {
namespace {

using sql::col;
using sql::Expr;
using sql::Fields;
using sql::JoinKind;
using sql::Rel;
using sql::RelKind;

// Rows, and the two of their columns that say when each holds.
struct Timed {
  Rel rows;
  std::string from;
  std::string until;
};

Expr holds_at(const Expr& from, const Expr& until, const Expr& instant) {
  return sql::all_of({sql::infix(from, "<=", instant), sql::infix(instant, "<", until)});
}

Expr holds_at(const Timed& timed, const Expr& instant) {
  return holds_at(col(timed.from), col(timed.until), instant);
}

Expr overlap(const Timed& a, const Timed& b) {
  return sql::all_of({sql::infix(col(a.from), "<", col(b.until)), sql::infix(col(b.from), "<", col(a.until))});
}

bool is_cheap_to_repeat(const Rel& rel) {
  return !sql::any_node(rel, [](const sql::RelNode& node) {
    return node.kind != RelKind::Scan && node.kind != RelKind::Filter && node.kind != RelKind::Project &&
           node.kind != RelKind::Values;
  }) && sql::scans(rel).size() <= 1;
}

// Every operator is handled in one of two ways. Where rows meet one to one, their intervals intersect. Where a row
// depends on a set of others, it is first cut wherever that set changes, and each piece is then an ordinary row.
class Rewriter {
 public:
  Rewriter(Workbench& bench, const HistoryOf& history_of) : bench_(bench), history_of_(history_of) {}

  Timed rewrite(const Rel& rel) {
    if (!varies(rel)) return stamped(rel, beginning_of_time(), end_of_time());
    switch (rel->kind) {
      case RelKind::Scan:
        return scan(rel);
      case RelKind::Union:
        return union_of(rel);
      case RelKind::Aggregate:
      case RelKind::Window:
        return rel->kind == RelKind::Aggregate && rel->group_count == 0 ? whole_input(rel) : grouped(rel);
      case RelKind::Limit:
        return whole_input(rel);
      case RelKind::Join:
        if (!is_lateral(rel) && varies(rel->inputs[1])) return rel->join == JoinKind::Inner ? inner(rel) : outer(rel);
        return row_by_row(rel);
      default:
        return row_by_row(rel);
    }
  }

 private:
  bool varies(const Rel& rel) const {
    return std::ranges::any_of(sql::scans(rel), [&](const Rel& leaf) { return bool(history_of_(leaf->table)); });
  }

  Timed stamped(const Rel& rows, Expr from, Expr until) {
    Timed timed{{}, bench_.fresh("from"), bench_.fresh("until")};
    timed.rows = rows.with({{timed.from, std::move(from)}, {timed.until, std::move(until)}});
    return timed;
  }

  static Timed trimmed(Timed timed, const Names& columns) {
    timed.rows = timed.rows.select(concat(columns, {timed.from, timed.until}));
    return timed;
  }

  Timed reusable(Timed timed) {
    if (!is_cheap_to_repeat(timed.rows)) timed.rows = bench_.stash("history", timed.rows).rows;
    return timed;
  }

  // `joined` holds the columns of both. LEAST and GREATEST pass over the NULLs of a left join.
  Timed intersected(const Rel& joined, const Timed& a, const Timed& b, const Names& columns) {
    return trimmed(stamped(joined, sql::call("greatest", {col(a.from), col(b.from)}),
                           sql::call("least", {col(a.until), col(b.until)})),
                   columns);
  }

  Timed scan(const Rel& rel) {
    Timed timed{{}, bench_.fresh("from"), bench_.fresh("until")};
    Fields fields = rel->fields;
    fields.push_back({timed.from, col(from_column)});
    fields.push_back({timed.until, col(until_column)});
    timed.rows = history_of_(rel->table).project(fields);
    return timed;
  }

  Timed union_of(const Rel& rel) {
    std::vector<Rel> branches;
    Timed first;
    for (const Rel& input : rel->inputs) {
      const Timed branch = trimmed(rewrite(input), input.columns());
      if (branches.empty()) first = branch;
      branches.push_back(branch.rows);
    }
    return {sql::union_all(branches), first.from, first.until};
  }

  Timed inner(const Rel& rel) {
    const Timed left = rewrite(rel->inputs[0]);
    const Timed right = rewrite(rel->inputs[1]);
    const Rel joined = left.rows.join(JoinKind::Inner, right.rows, sql::all_of({rel->condition, overlap(left, right)}));
    return intersected(joined, left, right, rel.columns());
  }

  Fields named(const sql::Exprs& values) {
    Fields fields;
    for (const Expr& value : values) fields.push_back({bench_.fresh("key"), value});
    return fields;
  }

  // `marks` has the columns of `keys`, and the intervals of the rows that bear on each key.
  Timed cut(const Timed& timed, const Fields& keys, const Timed& marks) {
    Names key_names;
    Matches same_key;
    for (const sql::Field& key : keys) {
      key_names.push_back(key.name);
      same_key.push_back({key.value, col(key.name), true});
    }
    // Each key that has a boundary gets segments that tile all time.
    Timed segments{{}, bench_.fresh("from"), bench_.fresh("until")};
    Fields starts = sql::fields_of(key_names);
    const Expr bounds = sql::call("list_value", {beginning_of_time(), col(marks.from), col(marks.until)});
    starts.push_back({segments.from, sql::call("unnest", {bounds})});
    const Expr next = sql::over(sql::call("lead", {col(segments.from), sql::integer(1), end_of_time()}),
                                sql::cols(key_names), {{col(segments.from)}});
    const Expr is_bounded = sql::any_of(
        {sql::infix(col(marks.from), ">", beginning_of_time()), sql::infix(col(marks.until), "<", end_of_time())});
    const engine::Scratch stored =
        bench_.stash("segments", marks.rows.filter(is_bounded)
                                     .project(starts)
                                     .filter(sql::infix(col(segments.from), "<", end_of_time()))
                                     .distinct()
                                     .window({{segments.until, next}}));
    if (stored.count == 0) return timed;
    const Rel joined =
        timed.rows.join(JoinKind::Left, stored.rows, sql::all_of({condition_of(same_key), overlap(timed, segments)}));
    return intersected(joined, timed, segments, sql::excluding(timed.rows.columns(), {timed.from, timed.until}));
  }

  // The keys are our own values, not theirs: two of theirs can equal one of ours, as '01' and '1' equal 1.
  Timed cut_by(const Timed& ours, const Timed& theirs, Matches matches) {
    const Timed rows = matches.empty() ? ours : reusable(ours);
    const Fields keys = named(our_side(matches));
    if (matches.empty()) return cut(rows, keys, theirs);
    const Rel distinct_keys = rows.rows.group(keys);
    for (size_t i = 0; i < keys.size(); ++i) matches[i].ours = col(keys[i].name);
    std::vector<Rel> pairs{distinct_keys.join(JoinKind::Inner, theirs.rows, condition_of(matches))};
    if (const Expr our_null = any_null(matches, &Match::ours)) {
      const Expr rest = condition_of(without_null_cases(matches));
      pairs.push_back(distinct_keys.filter(our_null).join(JoinKind::Inner, theirs.rows, rest));
      pairs.push_back(distinct_keys.join(JoinKind::Inner, theirs.rows.filter(any_null(matches, &Match::theirs)), rest));
    }
    return cut(rows, keys, {sql::union_all(pairs), theirs.from, theirs.until});
  }

  Timed outer(const Rel& rel) {
    const Timed right = reusable(rewrite(rel->inputs[1]));
    const Timed left = cut_by(rewrite(rel->inputs[0]), right, dependencies(rel).at(0).matches);
    const Expr condition = sql::all_of({rel->condition, holds_at(right, col(left.from))});
    return trimmed({left.rows.join(rel->join, right.rows, condition), left.from, left.until}, rel.columns());
  }

  // Filters, projections and lateral joins: what they look up is read as of the start of each piece.
  Timed row_by_row(const Rel& rel) {
    Timed input = rewrite(rel->inputs[0]);
    std::vector<Timed> histories;
    for (const Dependency& dependency : dependencies(rel)) {
      if (!varies(dependency.core)) continue;
      histories.push_back(reusable(rewrite(dependency.core)));
      input = cut_by(input, histories.back(), dependency.matches);
    }
    size_t next = 0;
    sql::RelNode node = *map_dependencies(rel, [&](const Dependency& dependency) {
      if (!varies(dependency.core)) return dependency.core;
      const Timed& history = histories[next++];
      return history.rows.filter(holds_at(history, col(input.from))).select(dependency.core.columns());
    });
    node.inputs[0] = input.rows;
    if (node.kind == RelKind::Project) {
      for (const std::string& bound : {input.from, input.until}) node.fields.push_back({bound, col(bound)});
    }
    return {sql::make(std::move(node)), input.from, input.until};
  }

  Timed grouped(const Rel& rel) {
    const Timed whole = reusable(rewrite(rel->inputs[0]));
    const Fields keys = named(groups_of(rel));
    const Timed input = cut(whole, keys, {whole.rows.with(keys), whole.from, whole.until});
    sql::RelNode node = *rel;
    node.inputs[0] = input.rows;
    if (node.kind == RelKind::Aggregate) {
      node.fields.insert(node.fields.begin(), {{input.from, col(input.from)}, {input.until, col(input.until)}});
      node.group_count += 2;
    } else {
      for (sql::Field& field : node.fields) {
        sql::ExprNode function = *field.value;
        function.partition.push_back(col(input.from));
        field.value = sql::make(std::move(function));
      }
    }
    return {sql::make(std::move(node)), input.from, input.until};
  }

  // A LIMIT, or an aggregate with no groups, which has a row even while its input has none.
  Timed whole_input(const Rel& rel) {
    const Timed input = reusable(rewrite(rel->inputs[0]));
    const Timed all_time = cut(stamped(sql::unit(), beginning_of_time(), end_of_time()), {}, input);
    const Rel then = input.rows.filter(holds_at(input, col(all_time.from))).select(rel->inputs[0].columns());
    const Rel rows = all_time.rows.join(JoinKind::Inner, sql::with_inputs(rel, {then}), sql::boolean(true));
    return {rows, all_time.from, all_time.until};
  }

  Workbench& bench_;
  const HistoryOf& history_of_;
};

Rel as_of(const Rel& query, const HistoryOf& history_of, const Expr& instant) {
  if (query->kind != RelKind::Scan) {
    return sql::map_children(query, [&](const Rel& child) { return as_of(child, history_of, instant); });
  }
  return history_of(query->table).filter(holds_at(col(from_column), col(until_column), instant)).project(query->fields);
}

}  // namespace

Rel timeline(Workbench& bench, const Rel& query, const HistoryOf& history_of) {
  const Timed timed = Rewriter(bench, history_of).rewrite(query);
  return timed.rows.select(concat(query.columns(), {timed.from, timed.until}))
      .renamed(concat(query.columns(), {from_column, until_column}));
}

Rel timeline_by_instants(Workbench& bench, const Rel& query, const HistoryOf& history_of) {
  std::vector<Rel> bounds{sql::values({from_column}, {{beginning_of_time()}, {end_of_time()}})};
  for (const Rel& leaf : sql::scans(query)) {
    for (const std::string& bound : {from_column, until_column})
      bounds.push_back(history_of(leaf->table).select({bound}));
  }
  sql::Exprs instants;
  for (const engine::Row& row : bench.engine().query(sql::union_all(bounds).distinct().sorted({{col(from_column)}}))) {
    instants.push_back(sql::literal(row[0].value_or(""), "TIMESTAMP"));
  }
  if (instants.empty()) instants = {beginning_of_time(), end_of_time()};  // an engine that only records
  bench.warn(fmt("its history takes one run of the query for each of {}; `granary explain` says why",
                 counted(std::ssize(instants) - 1, "instant")));
  Rel result;
  for (size_t i = 0; i + 1 < instants.size(); ++i) {
    const Rel rows =
        as_of(query, history_of, instants[i]).with({{from_column, instants[i]}, {until_column, instants[i + 1]}});
    if (i == 0) {
      result = bench.stash("history", rows).rows;
    } else {
      bench.engine().execute(sql::Insert{result->table, rows});
    }
  }
  return result;
}

}  // namespace granary::compile
