#include "plan/kinds/shaping.hpp"

#include "base/names.hpp"
#include "engine/engine.hpp"
#include "plan/bind/expression.hpp"
#include "plan/bind/translation.hpp"
#include "plan/calendar/times.hpp"
#include "project/dialect.hpp"
#include "sql/print.hpp"
#include "sql/walk.hpp"

namespace granary::plan {

std::string column_named(const Text& name, const Names& columns) {
  if (const auto found = find_name(columns, name.value)) return *found;
  throw invalid(name.where, fmt("the query has no column '{}'", name.value), suggestion(name.value, columns));
}

Names columns_named(const std::vector<Text>& names, const Names& columns) {
  Names found;
  for (const Text& name : names) found = united(found, {column_named(name, columns)});
  return found;
}

// A periodic snapshot's `key` may name its period too.
Names grain_of(const project::Model& model, const Names& columns) {
  const Names added = model.periodic ? Names{period_column} : Names{};
  return excluding(columns_named(model.key, concat(columns, added)), added);
}

void refuse_column(const project::Model& model, const Names& columns, const std::string& added,
                   const std::string& mend) {
  if (!find_name(columns, added)) return;
  throw invalid(model.sql.at(0),
                fmt("the query has a column '{}', and Granary needs that name in {}", added, model.name.text()),
                "rename the column with AS" + mend);
}

void check_role_names(const project::Model& model, const Names& columns, const Names& added) {
  for (const project::Role& role : model.roles) {
    columns_named(role.by, concat(columns, added));
    refuse_column(model, columns, role_column(role.name.value), ", or rename the role");
  }
}

void require_known_time(const Layout& layout, const Text& column) {
  const auto kind = layout.time_kinds.find(column_named(column, sql::names_of(layout.columns)));
  if (kind != layout.time_kinds.end() && kind->second == TimeKind::Unknown) throw Underivable().at(column.where);
}

void add_roles(const Graph& graph, BoundModel& bound, const std::string& time) {
  const project::Model& model = *bound.node->model;
  Layout& layout = bound.layout;
  const Names columns = sql::names_of(layout.columns);
  layout.timezone = graph.project().timezone.value;
  for (const project::Role& declared : model.roles) {
    Role role{.name = declared.name.value, .dimension = {model.name.schema, declared.to.value}};
    for (const Text& column : declared.by) role.by.push_back(column_named(column, columns));
    role.kind = graph.find(role.dimension)->model->kind;
    if (role.is_computed()) require_known_time(layout, declared.by.front());
    if (!declared.current && role.follows_versions()) role.time = time;
    layout.columns.push_back({role.column(), "BIGINT"});
    layout.roles.push_back(std::move(role));
  }
}

sql::Expr bind_over(const Binding& binding, const Text& text, const sql::Columns& columns, const TimeKinds& kinds,
                    bool is_predicate) {
  engine::Syntax& syntax = binding.syntax;
  const Graph& graph = binding.graph;
  sql::Expr value = bind_expression(syntax, text, sql::names_of(columns));
  const sql::Rel rows = sql::no_rows(columns);
  try {
    syntax.describe_text(sql::to_duckdb(is_predicate ? rows.filter(value) : rows.project({{"value", value}})));
  } catch (const engine::SqlError& error) {
    throw invalid(text.at(0), error.what());
  }
  value = in_calendar(syntax, graph.project().timezone.value, text, value, columns, kinds);
  require_translatable(project::dialect_of(graph.project()), syntax, text, value, columns);
  return value;
}

void shape_generated(BoundModel& bound, sql::Columns columns) {
  const project::Model& model = *bound.node->model;
  if (find_name(sql::names_of({columns.begin() + 1, columns.end()}), model.surrogate)) {
    throw invalid(model.where, fmt("{} would have two columns named '{}'", model.name.text(), model.surrogate),
                  "give the surrogate key another name with `surrogate`");
  }
  bound.layout.key = {model.surrogate};
  bound.layout.columns = std::move(columns);
}

}  // namespace granary::plan
