#include "plan/stages.hpp"

#include <algorithm>

#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::Expr;
using sql::ExprKind;
using sql::Rel;
using sql::RelKind;

// Names that exist only in trees.
const std::string stage_catalog = "(stage)";
const std::string guard_function = "(guard)";
const std::string either_mark = "(either)";

bool keeps_each_row(const Rel& rel) {
  const auto is_plain = [](const sql::Field& field) {
    return !sql::has_unnest(field.value) && !sql::has_subquery(field.value);
  };
  return rel->kind == RelKind::Project && std::ranges::all_of(rel->fields, is_plain);
}

bool is_same_test(const Test& a, const Test& b) {
  if (!a.stage || a.stage != b.stage || a.more_than != b.more_than) return false;
  return a.condition && b.condition ? sql::equal(a.condition, b.condition) : a.condition == b.condition;
}

}  // namespace

Rel Stages::add(Stage stage, const Names& columns) {
  stages_.push_back(std::move(stage));
  const std::string name = name_of(stages_.size() - 1);
  by_name_[name] = stages_.size() - 1;
  return sql::scan({.name = name, .catalog = stage_catalog}, columns);
}

Rel Stages::add(std::string purpose, StageKind kind, const Rel& rows) {
  return add({std::move(purpose), kind, rows}, rows.columns());
}

Rel Stages::store(std::string purpose, const Rel& rows) {
  return add(std::move(purpose), StageKind::Stored, rows);
}

Rel Stages::choose(std::string purpose, const Guard& when, const Rel& rows, const Rel& otherwise) {
  return add({std::move(purpose), StageKind::Inline, rows, when, otherwise.renamed(rows.columns())}, rows.columns());
}

void Stages::promote(const Rel& scan) {
  stages_.at(by_name_.at(scan->table.name)).kind = StageKind::Stored;
}

Guard Stages::guard_of(Test test) {
  if (!test.of_types && is_stored(test.rows)) {
    for (; test.rows->kind == RelKind::Project; test.rows = Rel(test.rows->inputs[0])) {
      if (test.condition) test.condition = sql::substitute(test.condition, test.rows->fields);
    }
    test.stage = index_of(test.rows);
  }
  const auto index =
      std::ranges::find_if(tests_, [&](const Test& other) { return is_same_test(test, other); }) - tests_.begin();
  if (index == std::ssize(tests_)) tests_.push_back(std::move(test));
  return sql::call(guard_function, {sql::integer(index)});
}

Guard Stages::any(const Rel& rows, const Expr& condition) {
  return guard_of({rows, condition});
}

Guard Stages::more_than(const Rel& rows, int64_t count, const Expr& condition) {
  return guard_of({rows, condition, count});
}

Guard Stages::has_types(const Rel& rows, std::string wording, std::function<bool(const sql::Columns&)> test) {
  return guard_of({.rows = rows, .of_types = std::move(test), .wording = std::move(wording)});
}

std::optional<size_t> Stages::index_of(const Rel& rel) const {
  if (rel->kind != RelKind::Scan || rel->table.catalog != stage_catalog) return std::nullopt;
  return by_name_.at(rel->table.name);
}

bool Stages::is(StageKind kind, const Rel& rel) const {
  const std::optional<size_t> index = index_of(rel);
  return index && stages_[*index].kind == kind;
}

bool Stages::is_stored(const Rel& rel) const {
  if (keeps_each_row(rel)) return is_stored(rel->inputs[0]);
  return index_of(rel) && !is(StageKind::Inline, rel);
}

bool is_guard(const Expr& expr) {
  const bool combines =
      (expr->kind == ExprKind::Infix && expr->name == "AND") || (expr->kind == ExprKind::Prefix && expr->name == "NOT");
  return combines ? std::ranges::all_of(expr->args, is_guard) : test_index(expr).has_value();
}

std::optional<size_t> test_index(const Expr& expr) {
  if (expr->kind != ExprKind::Call || expr->name != guard_function) return std::nullopt;
  return std::stoull(expr->args[0]->name);
}

Rel either(std::vector<Rel> branches, const Names& columns) {
  std::erase_if(branches, [](const Rel& branch) { return !branch; });
  for (Rel& branch : branches) branch = branch.select(columns);
  if (branches.size() <= 1) return branches.empty() ? Rel{} : branches.front();
  return sql::make({.kind = RelKind::Union, .inputs = std::move(branches), .text = either_mark});
}

bool is_either(const Rel& rel) {
  return rel->kind == RelKind::Union && rel->text == either_mark;
}

}  // namespace granary::plan
