#include "runtime/targets.hpp"

#include <algorithm>
#include <random>
#include <ranges>

#include "base/step_scope.hpp"
#include "publish/audit.hpp"
#include "publish/journal.hpp"
#include "publish/selection.hpp"

namespace granary::runtime {
namespace {

publish::Table table_of(const sql::TableName& name, const catalog::ModelState& model, const plan::RoleView* view) {
  const plan::Layout& layout = model.layout;
  const Names stored = sql::names_of(layout.columns);
  publish::Table table{.name = name,
                       .columns = layout.columns,
                       .rows = view != nullptr ? view->rows(stored) : sql::scan(model.table, stored),
                       .count = model.tally.rows,
                       .origin = catalog::key_of(model.table),
                       .stamp = model.stamp};
  for (size_t i = 0; i < stored.size(); ++i) table.columns[i].name = table.rows.columns()[i];
  const auto as_shown = [&](Names names) {
    for (std::string& column : names)
      column =
          table.columns.at(static_cast<size_t>(sql::find_column(layout.columns, column) - layout.columns.data())).name;
    return names;
  };
  table.key = as_shown(layout.key);
  if (layout.has_surrogates()) table.lookups.push_back(as_shown(layout.natural_key));
  for (const plan::Role& role : layout.roles) table.lookups.push_back(as_shown({role.column()}));
  return table;
}

// Leaves out those that have not been built.
std::vector<publish::Table> tables_of(Runtime& runtime, const project::Target& target) {
  std::vector<publish::Table> tables;
  for (const sql::TableName& name : publish::selection(runtime.graph(), target)) {
    const catalog::ModelState& model = runtime.catalog().of(runtime.graph().model_under(name));
    if (model.exists) tables.push_back(table_of(name, model, runtime.graph().find_view(name)));
  }
  return tables;
}

bool is_inherited(Runtime& runtime, const project::Target& target) {
  return publish::is_inherited(runtime.context().project, target, runtime.catalog().load.ledger, runtime.detached_at());
}

// The models of which some target takes only the changes, and whether any such target is behind.
std::map<std::string, bool> followed_models(Runtime& runtime) {
  std::map<std::string, bool> followed;
  for (const project::Target& target : runtime.context().project.targets) {
    if (target.type == project::TargetType::Parquet || is_inherited(runtime, target)) continue;
    const publish::Marks& marks = runtime.catalog().load.ledger.targets[target.step()].marks;
    for (const publish::Table& table : tables_of(runtime, target)) {
      const auto sent = marks.find(table.name.text());
      followed[table.origin] |= sent == marks.end() || sent->second != table.mark();
    }
  }
  return followed;
}

sql::Statements drop_spent_journals(publish::Ledger& ledger, const std::map<std::string, bool>& followed) {
  sql::Statements statements;
  for (const std::string& origin : ledger.journals | std::views::keys | std::ranges::to<Names>()) {
    if (!followed.contains(origin) || !followed.at(origin)) sql::append(statements, drop_journal(ledger, origin));
  }
  return statements;
}

std::optional<Instant> oldest_data(const catalog::LoadState& load, const std::vector<publish::Table>& tables) {
  std::optional<Instant> oldest;
  for (const publish::Table& table : tables) {
    const auto as_of = load.as_of.find(table.origin);
    if (as_of != load.as_of.end()) oldest = std::min(oldest.value_or(as_of->second), as_of->second);
  }
  return oldest;
}

std::string standing(const publish::TargetState& state, const std::vector<publish::Table>& tables) {
  if (!state.error.empty()) return state.is_broken ? "broken" : "stopped";
  if (state.marks.empty()) return "new";
  return state.marks == publish::marks_of(tables) ? "current" : "behind";
}

// A table that the target has yet to be sent is behind, and not wrong.
Verdict verify_target(Runtime& runtime, const project::Target& target) {
  publish::Ledger ledger = runtime.catalog().load.ledger;
  const publish::Marks& sent = ledger.targets[target.step()].marks;
  std::vector<publish::Table> tables = tables_of(runtime, target);
  const size_t behind = std::erase_if(tables, [&](const publish::Table& table) {
    return !sent.contains(table.name.text()) || sent.at(table.name.text()) != table.mark();
  });
  Verdict verdict{.name = target.step(), .status = "skipped", .detail = "it is behind: `granary publish` catches up"};
  if (is_inherited(runtime, target))
    return {.name = verdict.name, .status = "skipped", .detail = "it is the original's"};
  if (tables.empty()) return verdict;
  try {
    const Context& context = runtime.context();
    publish::Delivery delivery(context.project, target, tables, runtime.database(), ledger, context.listener);
    delivery.detached_at = runtime.detached_at();
    const publish::Audit audit = publish::audit(delivery);
    if (!audit.faults.empty())
      return {verdict.name, "differs", audit.missing, audit.unexpected, join(audit.faults, "\n  ")};
    if (behind == 0) return {verdict.name, "equal"};
  } catch (const Error& error) {
    verdict.detail = "it can't be read: " + first_line(error.what());
  }
  return verdict;
}

}  // namespace

std::vector<Verdict> verify_targets(Runtime& runtime) {
  std::vector<Verdict> verdicts;
  for (const project::Target& target : runtime.context().project.targets)
    verdicts.push_back(verify_target(runtime, target));
  return verdicts;
}

Targets targets_of(Runtime& runtime, const std::set<sql::TableName>& models) {
  Targets targets;
  for (const project::Target& target : runtime.context().project.targets) {
    const auto is_among = [&](const sql::TableName& table) { return models.contains(table); };
    if (std::ranges::any_of(publish::models_of(runtime.graph(), target), is_among)) targets.push_back(&target);
  }
  return targets;
}

Targets targets_named(const project::Project& project, const Names& names) {
  Targets targets;
  Names known;
  for (const project::Target& target : project.targets) {
    known.push_back(target.name.value);
    if (names.empty() || find_name(names, known.back()) || find_name(names, target.step())) targets.push_back(&target);
  }
  for (const std::string& name : names) {
    const std::string entry = name.starts_with("publish.") ? name.substr(name.find('.') + 1) : name;
    if (!find_name(known, entry))
      throw invalid({}, fmt("`publish` has no entry '{}'", entry), suggestion(entry, known));
  }
  return targets;
}

sql::Statements journal_entries(Runtime& runtime, const LoadedModels& models) {
  publish::Ledger& ledger = runtime.catalog().load.ledger;
  if (ledger.warehouse_id.empty())
    ledger.warehouse_id = digest(fmt("{} {}", to_text(wall_clock()), std::random_device()()));
  std::erase_if(ledger.targets, [&](const auto& entry) {
    return runtime.detached_at().empty() &&
           !std::ranges::contains(runtime.context().project.targets, entry.first, &project::Target::step);
  });
  const std::map<std::string, bool> followed = followed_models(runtime);
  sql::Statements statements = drop_spent_journals(ledger, followed);
  for (const auto& [name, model] : models) {
    if (followed.contains(name) && model.draft.is_changed())
      sql::append(statements,
                  extend_journal(ledger, name, runtime.catalog().of(model.draft.table()).stamp, model.draft));
  }
  return statements;
}

sql::Statements publish_to(Runtime& runtime, const Targets& targets, std::vector<StepResult>& steps) {
  const Context& context = runtime.context();
  catalog::LoadState& load = runtime.catalog().load;
  Names inherited;
  for (const project::Target* target : targets) {
    StepResult& step = steps.emplace_back(target->step());
    const StepScope scope(context.listener, step);
    publish::Delivery delivery(context.project, *target, tables_of(runtime, *target), runtime.database(), load.ledger,
                               context.listener);
    for (const sql::TableName& name : publish::selection(runtime.graph(), *target)) {
      if (!std::ranges::contains(delivery.tables, name, &publish::Table::name)) delivery.unbuilt.push_back(name);
    }
    delivery.detached_at = runtime.detached_at();
    step = deliver(delivery);
    if (delivery.is_inherited) {
      inherited.push_back(step.name);
    } else if (step.error.empty()) {
      load.ledger.targets[step.name].as_of = oldest_data(load, delivery.tables);
    }
  }
  if (!inherited.empty()) {
    context.listener.warn("warehouse", fmt("it is a detached copy, and leaves {} to the original; publish to another "
                                           "`schema` or `path`, or to replace the original, run `granary adopt --yes`",
                                           join(inherited)));
  }
  return drop_spent_journals(load.ledger, followed_models(runtime));
}

std::vector<TableReport> target_reports(Runtime& runtime) {
  std::vector<TableReport> reports;
  for (const project::Target& target : runtime.context().project.targets) {
    const publish::TargetState& state = runtime.catalog().load.ledger.targets[target.step()];
    reports.push_back(
        {.name = target.step(),
         .status = is_inherited(runtime, target) ? "inherited" : standing(state, tables_of(runtime, target)),
         .rows = state.rows,
         .as_of = state.as_of,
         .error = state.error});
  }
  return reports;
}

}  // namespace granary::runtime
