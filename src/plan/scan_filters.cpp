#include "plan/scan_filters.hpp"

#include <algorithm>
#include <span>

#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::Expr;
using sql::ExprKind;
using sql::Rel;
using sql::RelKind;
using Filters = std::vector<ScanFilter>;

bool is_constant(const Expr& expr) {
  return sql::columns_in(expr).empty() && !sql::has_subquery(expr);
}

// Empty if the condition is anything else.
ScanFilter filter_of(const Expr& condition) {
  static const std::map<std::string, std::pair<std::string, std::string>> as_written_and_turned{
      {"=", {"=", "="}}, {">", {">=", "<="}}, {">=", {">=", "<="}}, {"<", {"<=", ">="}}, {"<=", {"<=", ">="}}};
  const sql::Exprs& args = condition->args;
  sql::Exprs alternatives;
  if (condition->kind == ExprKind::InList) {
    for (size_t i = 1; i < args.size(); ++i) alternatives.push_back(sql::eq(args[0], args[i]));
  } else if (condition->kind != ExprKind::Infix) {
    return {};
  } else if (condition->name == "OR") {
    alternatives = args;
  } else if (const auto ops = as_written_and_turned.find(condition->name); ops != as_written_and_turned.end()) {
    if (args[0]->kind == ExprKind::Column && is_constant(args[1])) return {{args[0]->name, ops->second.first, args[1]}};
    if (args[1]->kind == ExprKind::Column && is_constant(args[0]))
      return {{args[1]->name, ops->second.second, args[0]}};
  }
  ScanFilter all;
  for (const Expr& alternative : alternatives) {
    const ScanFilter some = filter_of(alternative);
    if (some.empty()) return {};
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

Filters with_condition(Filters filters, const Expr& condition) {
  for (const Expr& conjunct : condition ? sql::conjuncts(condition) : sql::Exprs()) {
    if (ScanFilter filter = filter_of(conjunct); !filter.empty()) filters.push_back(std::move(filter));
  }
  return filters;
}

// Those that are only of fields which are plain columns, in terms of those columns.
Filters beneath(Filters filters, std::span<const sql::Field> fields) {
  const auto stays = [&](ConstantTest& test) {
    const auto field = std::ranges::find(fields, test.column, &sql::Field::name);
    if (field == fields.end() || field->value->kind != ExprKind::Column) return false;
    test.column = field->value->name;
    return true;
  };
  for (ScanFilter& filter : filters) {
    if (!std::ranges::all_of(filter, stays)) filter.clear();
  }
  std::erase_if(filters, [](const ScanFilter& filter) { return filter.empty(); });
  return filters;
}

// No test holds for NULL, so one may also go down the padded side of a left join.
Filters for_input(const Rel& rel, size_t index, const Filters& filters) {
  switch (rel->kind) {
    case RelKind::Filter:
      return with_condition(filters, rel->condition);
    case RelKind::Project:
      return beneath(filters, rel->fields);
    case RelKind::Aggregate:
      return beneath(filters, std::span(rel->fields).first(rel->group_count));
    case RelKind::Join: {
      const bool must_match = index == 1 || rel->join == sql::JoinKind::Inner || rel->join == sql::JoinKind::Semi;
      return beneath(must_match ? with_condition(filters, rel->condition) : filters,
                     sql::fields_of(rel->inputs[index].columns()));
    }
    default:
      return {};
  }
}

void gather(const Rel& rel, const Filters& filters, std::map<sql::TableName, Filters>& found) {
  if (rel->kind == RelKind::Scan) {
    const auto [entry, is_first] = found.try_emplace(rel->table, beneath(filters, rel->fields));
    if (!is_first) entry->second.clear();  // its uses may want different rows
  }
  const std::vector<Rel> children = sql::children(rel);
  for (size_t i = 0; i < children.size(); ++i) {
    gather(children[i], i < rel->inputs.size() ? for_input(rel, i, filters) : Filters(), found);
  }
}

}  // namespace

std::map<sql::TableName, Filters> scan_filters(const Rel& rel) {
  std::map<sql::TableName, Filters> found;
  gather(rel, {}, found);
  return found;
}

}  // namespace granary::plan
