#include "plan/derive/unique.hpp"

#include <algorithm>

#include "base/names.hpp"
#include "plan/derive/dependency.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::Rel;
using sql::RelKind;

// The names that `columns` have below the node, for those that it only passes on.
Names passed_from(const Rel& rel, const Names& columns) {
  Names below;
  for (const sql::Field& field : rel->fields) {
    if (contains(columns, field.name) && field.value->kind == sql::ExprKind::Column) below.push_back(field.value->name);
  }
  return below;
}

// Empty unless the value is a stored column, passed on as it is.
sql::Type stored_type(const Rel& rel, const std::string& column, const TableShapes& tables) {
  const bool names_anew =
      rel->kind == RelKind::Scan || rel->kind == RelKind::Project || rel->kind == RelKind::Aggregate;
  const Names below = names_anew ? passed_from(rel, {column}) : Names{column};
  if (below.empty() || rel->kind == RelKind::Union || rel->kind == RelKind::Opaque) return {};
  if (rel->kind == RelKind::Scan) return sql::find_column(tables.at(rel->table).columns, below[0])->type;
  for (const Rel& input : rel->inputs) {
    if (contains(input.columns(), below[0])) return stored_type(input, below[0], tables);
  }
  return {};
}

// Each left row finds at most one right row.
bool joins_to_one(const Rel& join, const Names& columns, const TableShapes& tables) {
  const std::vector<Dependency> found = dependencies(join);
  if (is_lateral(join) || found.empty()) return false;
  Names fixed = common(columns, join->inputs[1].columns());
  for (const Match& match : found[0].matches) {
    if (match.ours->kind != sql::ExprKind::Column || match.theirs->kind != sql::ExprKind::Column) continue;
    // Across types, two different values can both equal a third.
    const sql::Type type = stored_type(join->inputs[0], match.ours->name, tables);
    if (!type.empty() && type == stored_type(join->inputs[1], match.theirs->name, tables)) {
      fixed.push_back(match.theirs->name);
    }
  }
  return is_unique_on(join->inputs[1], fixed, tables);
}

}  // namespace

bool is_unique_on(const Rel& query, const Names& columns, const TableShapes& tables) {
  const auto in_first_input = [&](const Names& names) {
    return is_unique_on(query->inputs[0], common(names, query->inputs[0].columns()), tables);
  };
  switch (query->kind) {
    case RelKind::Scan: {
      const Names& unique = tables.at(query->table).unique;
      return !unique.empty() && is_subset(unique, passed_from(query, columns));
    }
    case RelKind::Filter:
    case RelKind::Window:
    case RelKind::Limit:
      return in_first_input(columns);
    case RelKind::Project:
      return std::ranges::none_of(sql::expressions(*query), sql::has_unnest) &&
             in_first_input(passed_from(query, columns));
    case RelKind::Aggregate:
      return is_subset(Names(query.columns().begin(), query.columns().begin() + std::ptrdiff_t(query->group_count)),
                       columns);
    case RelKind::Join:
      return in_first_input(columns) && (query->join == sql::JoinKind::Semi || query->join == sql::JoinKind::Anti ||
                                         joins_to_one(query, columns, tables));
    default:
      return false;
  }
}

}  // namespace granary::plan
