#include "plan/model.hpp"

#include <algorithm>
#include <utility>

#include "engine/engine.hpp"
#include "load/kinds/date_dimension.hpp"
#include "load/kinds/junk_dimension.hpp"
#include "load/kinds/time_dimension.hpp"
#include "load/kinds/versions.hpp"
#include "plan/bind/expression.hpp"
#include "plan/bind/query.hpp"
#include "plan/bind/translation.hpp"
#include "plan/calendar/times.hpp"
#include "plan/derive/parameters.hpp"
#include "plan/derive/prune.hpp"
#include "plan/derive/routes.hpp"
#include "plan/derive/unique.hpp"
#include "plan/feed.hpp"
#include "sql/print.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using project::ModelKind;
using sql::Rel;

std::string column_named(const Text& name, const Names& columns) {
  if (const auto found = find_name(columns, name.value)) return *found;
  throw invalid(name.where, fmt("the query has no column '{}'", name.value), suggestion(name.value, columns));
}

Names columns_named(const std::vector<Text>& names, const Names& columns) {
  Names found;
  for (const Text& name : names) found = sql::united(found, {column_named(name, columns)});
  return found;
}

// What a snapshot has after its query's columns.
sql::Columns snapshot_columns(const project::Model& model) {
  if (model.periodic) return {{period_column, "DATE"}};
  sql::Columns columns;
  for (const project::Check& stage : model.milestones) columns.push_back({stage.name.value + "_at", "TIMESTAMP"});
  return columns;
}

// A periodic snapshot's `key` may name its period too.
Names grain_of(const project::Model& model, const Names& columns) {
  const Names added = model.periodic ? Names{period_column} : Names{};
  return sql::excluding(columns_named(model.key, concat(columns, added)), added);
}

std::map<std::string, int> history_types(const project::Model& model, Names columns) {
  for (const project::Role& role : model.roles) columns.push_back(role_column(role.name.value));
  std::map<std::string, int> types;
  for (const std::string& column : sql::excluding(columns, columns_named(model.key, columns))) {
    types[column] = model.default_history;
  }
  for (const project::ColumnHistory& setting : model.history) {
    const auto found = types.find(column_named(setting.column, columns));
    if (found == types.end()) {
      throw invalid(setting.column.where, fmt("'{}' is part of the key, so it never changes", setting.column.value),
                    "leave it out of `history`");
    }
    found->second = setting.type;
  }
  return types;
}

// Binds queries, writing out what has no table of its own to read: a role's view, and the ODS under a history.
class QueryBinder {
 public:
  QueryBinder(engine::Syntax& syntax, const Graph& graph, const ShapeOf& shape_of, const Clock& clock, bool through_ods)
      : syntax_(syntax), graph_(graph), shape_of_(shape_of), clock_(clock), through_ods_(through_ods) {}

  BoundQuery bind(const Node& node) {
    Shapes shapes;
    std::map<sql::TableName, Rel> definitions;
    std::string opaque_because;
    Zoning zoning{graph_.project().timezone.value};
    for (const sql::TableName& table : node.reads) {
      const Node* under = through_ods_ ? graph_.find(table) : nullptr;
      if (under == nullptr) {
        shapes[table] = (stored[table] = shape_of_(table)).columns;
        zoning.tables[table] = stored[table].time_kinds;
        continue;
      }
      if (!bound_.contains(table)) bound_[table] = bind(*under);
      shapes[table] = bound_[table].columns;
      zoning.tables[table] = bound_[table].time_kinds;
      definitions[table] = bound_[table].rows;
      if (opaque_because.empty()) opaque_because = bound_[table].opaque_because;
    }
    for (const TableUse& use : node.query.tables) {
      const RoleView* view = graph_.find_view(use.table);
      if (view == nullptr) continue;
      definitions[view->view] = add_view(shapes, *view);
      zoning.tables[view->view] = zoning.tables[view->dimension];
    }
    BoundQuery query = bind_query(syntax_, node.query, shapes, clock_, zoning);
    if (graph_.project().cluster) require_translatable(syntax_, node.query, query, shapes);
    if (query.opaque_because.empty()) query.opaque_because = opaque_because;
    if (!definitions.empty()) query.rows = written_out(query.rows, definitions);
    return query;
  }

  TableShapes stored;

 private:
  static Rel written_out(const Rel& rel, const std::map<sql::TableName, Rel>& definitions) {
    if (rel->kind != sql::RelKind::Scan) {
      return sql::map_children(rel, [&](const Rel& child) { return written_out(child, definitions); });
    }
    const auto found = definitions.find(rel->table);
    return found == definitions.end() ? rel : prune(found->second.project(rel->fields), rel.columns());
  }

  engine::Syntax& syntax_;
  const Graph& graph_;
  const ShapeOf& shape_of_;
  const Clock& clock_;
  bool through_ods_;
  std::map<sql::TableName, BoundQuery> bound_;
};

void require_known_time(const Layout& layout, const Text& column) {
  const auto kind = layout.time_kinds.find(column_named(column, sql::names_of(layout.columns)));
  if (kind != layout.time_kinds.end() && kind->second == TimeKind::Unknown) throw Underivable().at(column.where);
}

void add_roles(const Graph& graph, BoundModel& bound) {
  const project::Model& model = *bound.node->model;
  Layout& layout = bound.layout;
  const Names columns = sql::names_of(layout.columns);
  layout.timezone = graph.project().timezone.value;
  for (const project::Role& declared : model.roles) {
    Role role{.name = declared.name.value, .dimension = {model.name.schema, declared.to.value}};
    for (const Text& column : declared.by) role.by.push_back(column_named(column, columns));
    role.kind = graph.find(role.dimension)->model->kind;
    if (role.is_computed()) require_known_time(layout, declared.by.front());
    if (!declared.current && role.kind == ModelKind::Dimension)
      role.time = model.is_dimension() ? load::valid_from : bound.time;
    layout.columns.push_back({role.column(), "BIGINT"});
    layout.roles.push_back(std::move(role));
  }
}

// An expression over the table's rows, whose types are checked too.
sql::Expr bind_over(engine::Syntax& syntax, const Graph& graph, const Text& text, const sql::Columns& columns,
                    const TimeKinds& kinds, bool is_predicate) {
  sql::Expr value = bind_expression(syntax, text, sql::names_of(columns));
  const Rel rows = sql::no_rows(columns);
  try {
    syntax.describe_text(sql::to_duckdb(is_predicate ? rows.filter(value) : rows.project({{"value", value}})));
  } catch (const engine::SqlError& error) {
    throw invalid(text.at(0), error.what());
  }
  value = in_calendar(syntax, graph.project().timezone.value, text, value, columns, kinds);
  if (graph.project().cluster) require_translatable(syntax, text, value, columns);
  return value;
}

std::string why_always_full(const BoundModel& bound) {
  if (bound.node->model->refresh_full) return "it is declared with `refresh: full`";
  if (bound.grain.empty()) return bound.node->model->periodic ? "its only key is the period" : "it has no key";
  if (!bound.opaque_because.empty()) return "its SQL isn't analysed, because of " + bound.opaque_because;
  if (bound.node->query.clock == ClockUse::Instant) return "it reads the time of day, which differs at every run";
  const std::vector<Route> all = routes(bound.rows);
  const bool is_blocked = !all.empty() && std::ranges::none_of(all, &std::string::empty, &Route::obstacle);
  return is_blocked ? "any change reaches every row through " + all.front().obstacle : "";
}

void shape_generated(engine::Syntax& syntax, const Graph& graph, const ShapeOf& shape_of, BoundModel& bound) {
  const project::Model& model = *bound.node->model;
  Layout& layout = bound.layout;
  layout.key = {model.surrogate};
  if (model.kind == ModelKind::DateDimension) {
    layout.columns = load::date_columns(model);
    bound.full_because = "it is generated for the years in use, and only when those change";
  } else if (model.kind == ModelKind::TimeDimension) {
    layout.columns = load::time_columns(model.surrogate);
    bound.rows = load::minutes_of_day(model.surrogate);
    bound.full_because = "it is generated once";
  } else {
    layout.columns = load::junk_columns(syntax, graph, *bound.node, shape_of);
    layout.natural_key = values_of(model.key);
  }
  if (find_name(sql::names_of({layout.columns.begin() + 1, layout.columns.end()}), model.surrogate)) {
    throw invalid(model.where, fmt("{} would have two columns named '{}'", model.name.text(), model.surrogate),
                  "give the surrogate key another name with `surrogate`");
  }
}

void shape_dimension(const Graph& graph, BoundModel& bound) {
  const project::Model& model = *bound.node->model;
  Layout& layout = bound.layout;
  bound.history = history_types(model, sql::names_of(layout.columns));
  add_roles(graph, bound);
  layout.has_versions = std::ranges::any_of(bound.history, [](const auto& column) { return column.second == 2; });
  layout.natural_key = std::exchange(layout.key, {model.surrogate});
  for (const auto& [column, kind] : TimeKinds(layout.time_kinds)) {
    if (bound.history.contains(column) && bound.history.at(column) == 3)
      layout.time_kinds[load::previous(column)] = kind;
  }
  for (const sql::Column& added : load::added_columns(layout.columns, bound.history)) layout.columns.push_back(added);
  layout.columns.insert(layout.columns.begin(), {model.surrogate, "BIGINT"});
}

void shape_fact(engine::Syntax& syntax, const Graph& graph, BoundModel& bound) {
  const project::Model& model = *bound.node->model;
  Layout& layout = bound.layout;
  const sql::Columns added = snapshot_columns(model);
  layout.columns.insert(layout.columns.end(), added.begin(), added.end());
  for (size_t i = 0; i < model.milestones.size(); ++i) {
    bound.milestones.push_back({added[i].name, bind_over(syntax, graph, model.milestones[i].predicate,
                                                         bound.query_columns, layout.time_kinds, true)});
  }
  if (model.time) bound.time = column_named(*model.time, sql::names_of(layout.columns));
  if (model.time) require_known_time(layout, *model.time);
  if (model.periodic) {
    bound.rows = sink_period_tests(bound.rows);
    layout.key.push_back(period_column);
    if (!model.time) {
      bound.time = period_column;
      layout.time_spans = model.periodic->every;
    }
  }
  add_roles(graph, bound);
}

}  // namespace

void check_column_names(const project::Model& model, const Names& columns) {
  const auto refuse = [&](const std::string& added, const std::string& mend) {
    if (!find_name(columns, added)) return;
    throw invalid(model.sql.at(0),
                  fmt("the query has a column '{}', and Granary needs that name in {}", added, model.name.text()),
                  "rename the column with AS" + mend);
  };
  const Names of_snapshot = sql::names_of(snapshot_columns(model));
  for (const std::string& added : of_snapshot) refuse(added, model.periodic ? "" : ", or rename the milestone");
  grain_of(model, columns);
  if (model.time) column_named(*model.time, concat(columns, of_snapshot));
  for (const project::Role& role : model.roles) {
    columns_named(role.by, concat(columns, of_snapshot));
    refuse(role_column(role.name.value), ", or rename the role");
  }
  for (const std::string& reserved : {sign_column, from_column, until_column}) refuse(reserved, "");
  if (model.kind != ModelKind::Dimension) return;
  refuse(model.surrogate, ", or name the surrogate key with `surrogate`");
  for (const project::Role& role : model.roles) {
    if (!same_name(role_column(role.name.value), model.surrogate)) continue;
    throw invalid(role.name.where, fmt("this role's column would be named {}, like the surrogate key", model.surrogate),
                  "rename the role");
  }
  const std::map<std::string, int> history = history_types(model, columns);
  sql::Columns untyped;
  for (const auto& [column, type] : history) untyped.push_back({column});
  for (const sql::Column& added : load::added_columns(untyped, history)) refuse(added.name, "");
}

BoundModel bind_model(engine::Syntax& syntax, const Graph& graph, const Node& node, const ShapeOf& shape_of,
                      const Clock& clock) {
  const project::Model& model = *node.model;
  BoundModel bound{.node = &node, .layout = {.kind = model.kind}};
  Layout& layout = bound.layout;
  if (model.is_generated()) {
    shape_generated(syntax, graph, shape_of, bound);
    return bound;
  }
  QueryBinder binder(syntax, graph, shape_of, clock, model.draws_history());
  const BoundQuery query = binder.bind(node);
  const Names names = sql::names_of(query.columns);
  check_column_names(model, names);
  bound.rows = query.rows;
  bound.query_columns = layout.columns = query.columns;
  layout.time_kinds = query.time_kinds;
  bound.opaque_because = query.opaque_because;
  bound.grain = layout.key = grain_of(model, names);
  bound.key_is_proved = !bound.grain.empty() && is_unique_on(query.rows, bound.grain, binder.stored);
  if (node.is(ModelKind::Dimension)) shape_dimension(graph, bound);
  if (node.is(ModelKind::Fact)) shape_fact(syntax, graph, bound);
  for (const project::Check& check : model.checks) {
    bound.checks.push_back(
        {&check, bind_over(syntax, graph, check.predicate, layout.columns, layout.time_kinds, true)});
  }
  for (const project::Measure& measure : model.measures) {
    if (measure.expression) bind_over(syntax, graph, *measure.expression, layout.columns, layout.time_kinds, false);
  }
  bound.full_because = why_always_full(bound);
  return bound;
}

}  // namespace granary::plan
