#include <algorithm>

#include "engine/oracle.hpp"
#include "engine/recorder.hpp"
#include "load/kinds/date_dimension.hpp"
#include "load/kinds/junk_dimension.hpp"
#include "load/operators/totals.hpp"
#include "operations/operations.hpp"
#include "plan/derive/routes.hpp"
#include "plan/periods.hpp"
#include "runtime/bindings.hpp"
#include "runtime/loader.hpp"
#include "sql/trino/script.hpp"

namespace granary::operations {
namespace {

using plan::BoundModel;
using project::ModelKind;

std::string reach_of(const BoundModel& model, const plan::Route& route) {
  const project::Model& declared = *model.node->model;
  const std::string when = declared.periodic && !declared.refresh_full ? ", from its period on" : "";
  if (!model.full_because.empty()) return "recomputes the table" + when;
  if (!route.obstacle.empty()) return fmt("recomputes the table{}, through {}", when, route.obstacle);
  return "recomputes " + (route.steps.empty() ? "the rows made from it" : join(route.steps, ", then ")) + when;
}

std::string effect_of(const BoundModel& model, const plan::Route& route, const std::string& column) {
  const auto found = route.columns.find(column);
  if (found == route.columns.end()) return "nothing: it isn't read";
  Names outputs;
  for (const std::string& output : found->second.outputs) {
    const auto type = model.history.find(output);
    outputs.push_back(type == model.history.end() ? output : fmt("{} (type {})", output, type->second));
  }
  Names effects;
  if (!outputs.empty()) effects.push_back("changes " + join(outputs));
  if (found->second.steers || outputs.empty()) effects.emplace_back("may add, move or remove rows");
  return join(effects, "; ");
}

// Relations that say what they stand for, in place of those that depend on the day's state.
plan::Feed stand_in(sql::trino::Script& script, const sql::TableName& table, sql::Columns columns, bool over_time,
                    bool with_changes) {
  const auto named = [&](const std::string& note, const sql::Columns& shape) {
    const sql::TableName name{table.schema, note.empty() ? table.name : fmt("{} ({})", table.name, note)};
    script.declare(name, shape);
    return sql::scan(name, sql::names_of(shape));
  };
  if (over_time) columns.insert(columns.end(), {{plan::from_column, "TIMESTAMP"}, {plan::until_column, "TIMESTAMP"}});
  sql::Columns with_sign = columns;
  with_sign.push_back({plan::sign_column, "BIGINT"});
  const std::string history = over_time ? "history" : "";
  if (!with_changes) return {.now = named(history, columns)};
  return {.now = named(history, columns),
          .before = named(over_time ? "history before" : "before", columns),
          .changes = named("changes", with_sign)};
}

std::string statements_of(runtime::Runtime& runtime, plan::Bindings& bindings, const BoundModel& model,
                          const std::vector<plan::Route>& routes, const plan::Clock& clock) {
  const plan::Graph& graph = runtime.graph();
  const plan::Node& node = *model.node;
  sql::trino::Script script(engine::oracle_of(runtime.database()));
  load::Inputs inputs{.clock = clock};
  for (const sql::TableName& table : node.feeds) {
    const auto is_blocked = [&](const plan::Route& route) { return route.table == table && !route.obstacle.empty(); };
    inputs.feeds[table] =
        stand_in(script, table, bindings.shape_of(table).columns,
                 node.model->draws_history() && graph.find(table) == nullptr, std::ranges::none_of(routes, is_blocked));
  }
  std::map<sql::TableName, load::Draft> drafts;
  const auto draft_of = [&](const sql::TableName& table) {
    script.declare(table, bindings.shape_of(table).columns);
    return &drafts.try_emplace(table, table, bindings.of(*graph.find(table)).layout, plan::Tally{}, true).first->second;
  };
  engine::Recorder recorder(graph.project().cluster ? &script : nullptr);
  engine::ScratchSpace scratch(recorder, [](const std::string&) {});
  load::Draft& draft = *draft_of(node.name());
  // As if the last load had been a period ago, and rows had expired since.
  draft.tally.oldest = Instant::min();
  if (const auto periodic = node.model->periodic)
    draft.tally.last_period = plan::period_before(periodic->every, plan::period_holding(periodic->every, clock.local));
  if (node.is(ModelKind::JunkDimension)) {
    const sql::TableName combinations{node.name().schema, node.name().name + " (new)"};
    script.declare(combinations, model.layout.columns);
    load::add_combinations(scratch, draft, sql::scan(combinations, model.layout.natural_key));
  } else if (node.is(ModelKind::DateDimension)) {
    load::load_date_dimension(scratch, model, load::years_needed(*node.model, {}), draft);
  } else {
    runtime::load_model(scratch, model, inputs, draft, load::Inferred::Keep, draft_of);
  }
  recorder.commit(draft.publication());
  return join(recorder.statements(), ";\n\n") + ";";
}

std::string why_incremental(const BoundModel& model) {
  const project::Model& declared = *model.node->model;
  if (declared.kind == ModelKind::JunkDimension)
    return "facts add the combinations that their changed rows bring, and one goes with the last row that uses it";
  std::string reason =
      fmt("changed rows lead to the values of ({}) that they can touch, and only those are computed again",
          join(model.grain));
  if (load::has_adjustable_totals(model))
    reason += "; where they can be, a group's totals are adjusted by the changed rows alone";
  if (declared.periodic) reason += ", from the first period that changed; a new period is computed alone";
  if (declared.keep) reason += "; rows that grow older than `keep` are deleted";
  if (model.node->query.clock != plan::ClockUse::None) reason += "; it reads the date, so a new day recomputes it";
  return reason;
}

}  // namespace

Explanation explain(const runtime::Context& context, const std::string& table) {
  runtime::Runtime runtime(context, runtime::Access::Read);
  runtime.validate();
  const plan::Graph& graph = runtime.graph();
  const sql::TableName name = graph.resolve(table);
  if (graph.find(name) == nullptr) {
    throw invalid({}, name.text() + " is a source table, which is collected and not derived",
                  "name a model; `granary status` shows a source's position");
  }
  const plan::Clock clock = runtime.clock_at(context.clock);
  plan::Bindings bindings = runtime::bindings_of(runtime);
  const BoundModel& model = bindings.of(*graph.find(name));
  Explanation explanation{name.text(), "full", model.full_because};
  if (model.full_because.empty()) explanation = {name.text(), "incremental", why_incremental(model)};
  const std::vector<plan::Route> routes = model.rows ? plan::routes(model.rows) : std::vector<plan::Route>{};
  for (const plan::Route& route : routes) {
    InputExplanation input{route.table.text(), route.alias, reach_of(model, route), reach_of(model, route)};
    for (const sql::Column& column : bindings.shape_of(route.table).columns) {
      input.on_update.emplace_back(column.name, effect_of(model, route, column.name));
    }
    explanation.inputs.push_back(std::move(input));
  }
  for (const plan::Role& role : model.layout.roles) {
    if (role.kind != ModelKind::Dimension) continue;
    const std::string rekeys = fmt("changes {} in the rows whose version it displaces", role.column());
    explanation.inputs.push_back({role.dimension.text(), role.name, rekeys, rekeys, {{"valid_to", rekeys}}});
  }
  explanation.sql = statements_of(runtime, bindings, model, routes, clock);
  return explanation;
}

}  // namespace granary::operations
