#include "analysis/impact.hpp"

#include <algorithm>

#include "analysis/attribute.hpp"
#include "analysis/lineage.hpp"
#include "analysis/parsed_report.hpp"
#include "history/schema/drift.hpp"
#include "plan/model_naming.hpp"
#include "publish/selection.hpp"
#include "runtime/bindings.hpp"
#include "sources/narrowing.hpp"

namespace granary::analysis {
namespace {

using plan::texts_of;
using project::Extract;

// A source's own SQL is in its own dialect, so it is searched and not parsed.
bool has_word(const std::string& text, const std::string& word) {
  const std::string padded = " " + lower(text) + " ";
  const auto is_letter = [](char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; };
  for (size_t at = padded.find(lower(word), 1); at != std::string::npos; at = padded.find(lower(word), at + 1)) {
    if (!is_letter(padded[at - 1]) && !is_letter(padded[at + word.size()])) return true;
  }
  return false;
}

// What a table is read from, within its source. Two with the same origin lose a column together.
Names origin_of(const history::Settings& settings) {
  const project::SourceTable& table = settings.table;
  if (table.query) return {table.query->value};
  if (sources::is_database(settings.source)) return {lower(sources::name_at_source(table))};
  return {table.file.path.value, table.file.records.value_or(Text{}).value, table.file.sheet.value_or(Text{}).value};
}

class Forecast {
 public:
  explicit Forecast(runtime::Runtime& runtime)
      : runtime_(runtime),
        project_(runtime.context().project),
        graph_(runtime.graph()),
        states_(history::load_states(runtime.database(), runtime.records())) {
    for (const sql::TableName& table : graph_.sources()) {
      const history::TableStatus status = runtime.store().status(table);
      try {
        shapes_[table] = status.collected ? plan::TableShape{status.columns} : expected_shape(runtime, table);
      } catch (const Error& error) {
        if (error.failure() == Failure::Invalid) throw;
        runtime.context().listener.warn(table.text(), error.what());
      }
    }
  }

  Impact of(const sql::TableName& table, const std::string& written) {
    const history::Settings settings = history::settings_of(project_, table);
    const std::optional<std::string> column = find_column(settings, written);
    if (!column && !settings.excludes(written)) {
      const Names columns = sql::names_of(shape_of(table).columns);
      throw invalid({}, fmt("{} has no column '{}'", table.text(), written), suggestion(written, columns));
    }
    Impact impact{table.text(), column.value_or(written), settings.source.owner};
    const Names at_source = settings.source_names(impact.column);
    for (const project::SourceTable& other : settings.source.tables) {
      const history::Settings twin{project_, settings.source, other};
      if (other.extract == Extract::None || origin_of(twin) != origin_of(settings)) continue;
      if (const auto lost = other.name == table ? column : find_column(twin, at_source.front()))
        lost_[other.name] = *lost;
    }
    add_steps(impact);
    add_lineage(impact, table);
    for (const ParsedReport& report : parse_reports(runtime_.database(), graph_)) {
      impact.reports.push_back(
          {report.name(), texts_of(report.reads), is_any_down(report.reads), report.live && is_named_live(report)});
    }
    return impact;
  }

 private:
  plan::TableShape shape_of(const sql::TableName& table) const {
    if (shapes_.contains(table)) return shapes_.at(table);
    throw failed(fmt("the columns of {} aren't known", table.text()), "`granary run` collects it");
  }

  // By its own name, or its name at the source.
  std::optional<std::string> find_column(const history::Settings& settings, const std::string& name) const {
    if (!shapes_.contains(settings.name()) || same_name(name, history::row_id_column)) return std::nullopt;
    const Names columns = sql::names_of(shapes_.at(settings.name()).columns);
    if (auto own = find_name(columns, name)) return own;
    const auto is_from_it = [&](const std::string& column) { return find_name(settings.source_names(column), name); };
    const auto found =
        std::ranges::find_if(columns, [&](const auto& column) { return is_from_it(column).has_value(); });
    return found == columns.end() ? std::nullopt : std::optional(*found);
  }

  Names key_of(const history::Settings& settings, const history::TableState& state) {
    if (state.collected) return state.identity.key;
    if (!settings.table.key.empty() || !sources::is_database(settings.source)) return values_of(settings.table.key);
    sources::Memory memory;
    return sources::connect(project_, settings.source, runtime_.database())->look({settings.table, memory}).key;
  }

  // What would break the table's collect, asked as psa/drift.cpp asks it.
  std::optional<std::string> naming(const sql::TableName& table, const std::string& column) {
    engine::Syntax& syntax = runtime_.database();
    const history::Settings settings = history::settings_of(project_, table);
    const history::TableState& state = states_[history::state_name(table)];
    if (find_name(key_of(settings, state), column)) return "`key`";
    if (settings.table.extract == Extract::Watermark && same_name(settings.watermark_column(syntax), column))
      return "the watermark";
    if (settings.table.query && has_word(settings.table.query->value, column)) return "`query`";
    // Rows have left it out before, so its absence would pass unnoticed.
    if (const history::StoredColumn* stored = state.column(column); stored != nullptr && stored->optional) return {};
    if (auto setting = history::setting_naming(syntax, settings, column)) return setting;
    return plan::model_naming(syntax, graph_, shapes_, table, column);
  }

  bool is_any_down(const plan::TableNames& tables) const {
    return std::ranges::any_of(tables, [&](const sql::TableName& table) { return down_.contains(table); });
  }

  void add_steps(Impact& impact) {
    for (const sql::TableName& table : graph_.sources()) {
      const auto named_by = lost_.contains(table) ? naming(table, lost_.at(table)) : std::nullopt;
      if (named_by) down_.insert(table);
      impact.steps.push_back({table.text(), named_by ? Fate::Broken : Fate::Intact, named_by.value_or("")});
    }
    for (const plan::Node* node : graph_.order()) {
      const bool is_stopped = is_any_down(node->inputs);
      if (is_stopped) down_.insert(node->name());
      impact.steps.push_back({.name = node->name().text(),
                              .fate = is_stopped ? Fate::Stopped : Fate::Intact,
                              .inputs = texts_of(node->inputs)});
    }
    // A target is sent the rows that stopped models still have, so it stops only if they have none.
    const auto stays_unbuilt = [&](const sql::TableName& model) {
      return down_.contains(model) && !runtime_.catalog().of(model).exists;
    };
    for (const project::Target& target : project_.targets) {
      const plan::TableNames models = publish::models_of(graph_, target);
      impact.steps.push_back({.name = target.step(),
                              .fate = std::ranges::all_of(models, stays_unbuilt) ? Fate::Stopped : Fate::Intact,
                              .inputs = texts_of(models)});
    }
  }

  void add_lineage(Impact& impact, const sql::TableName& table) {
    plan::Bindings bindings(runtime_.database(), graph_, runtime_.clock_at(runtime_.context().clock),
                            [&](const sql::TableName& source) { return shape_of(source); });
    for (const auto& [name, descent] : descendants(graph_, bindings, table, impact.column)) {
      StepImpact& step = *std::ranges::find(impact.steps, name.text(), &StepImpact::name);
      step.columns = descent.columns;
      step.steers = descent.steers;
    }
  }

  // A live query names a column just when a mart with the same SQL would.
  bool is_named_live(const ParsedReport& report) {
    const project::Project alone{
        .sources = project_.sources,
        .models = {{.name = {"mart", "live"}, .kind = project::ModelKind::Mart, .sql = *report.report->live}}};
    const plan::Graph graph(alone, runtime_.database());
    return std::ranges::any_of(lost_, [&](const auto& lost) {
      return plan::model_naming(runtime_.database(), graph, shapes_, lost.first, lost.second).has_value();
    });
  }

  runtime::Runtime& runtime_;
  const project::Project& project_;
  const plan::Graph& graph_;
  std::map<std::string, history::TableState> states_;
  plan::TableShapes shapes_;
  std::map<sql::TableName, std::string> lost_;  // the column, in each table that would miss it
  std::set<sql::TableName> down_;               // broken or stopped
};

}  // namespace

Impact impact(const runtime::Context& context, const std::string& column) {
  const Names path = read_attribute({column}).path;
  if (path.size() < 3) {
    throw invalid({}, fmt("'{}' is not a column of a source table", column), "write SOURCE.TABLE.COLUMN");
  }
  runtime::Runtime runtime(context, runtime::Access::Read);
  runtime.validate();
  const std::string written = path[0] + "." + path[1];
  // Names with dots of their own may be written as they are printed, with no quotes.
  if (!find_name(texts_of(runtime.graph().sources()), written)) {
    for (const sql::TableName& source : runtime.graph().sources()) {
      const std::string prefix = source.text() + ".";
      if (same_name(column.substr(0, prefix.size()), prefix))
        return Forecast(runtime).of(source, column.substr(prefix.size()));
    }
  }
  const sql::TableName table = runtime.graph().resolve(written);
  if (runtime.graph().find(table) != nullptr) {
    throw invalid({}, table.text() + " is a model", "name a column of a source table");
  }
  return Forecast(runtime).of(table, join({path.begin() + 2, path.end()}, "."));
}

}  // namespace granary::analysis
