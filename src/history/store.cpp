#include "history/store.hpp"

#include <algorithm>
#include <ranges>

#include "base/natural_order.hpp"
#include "history/extract/log_keeper.hpp"
#include "history/extract/snapshots.hpp"
#include "history/intake/collect.hpp"
#include "history/quarantine/quarantine.hpp"
#include "history/store/feeds.hpp"
#include "history/store/markers.hpp"
#include "history/store/rules.hpp"
#include "history/store/write.hpp"
#include "history/store_impl.hpp"

namespace granary::history {
namespace {

using project::Extract;

std::string position_of(const TableState& state) {
  if (!state.log_position.empty()) return first_line(state.log_position);
  if (state.reads.empty()) return {};
  const Read& last = state.reads.back();
  if (last.extract == Extract::Watermark) {
    return last.watermark ? fmt("{} = {}", state.watermark_column, *last.watermark) : "";
  }
  std::map<std::string_view, std::string_view> names;
  for (const Read& read : state.reads) {
    if (last.extract != Extract::Full || read.batch == last.batch) names[read.part.id()] = read.part.name;
  }
  if (names.size() == 1) return last.part.name;
  return fmt("{} files, up to {}", names.size(), std::ranges::max(names | std::views::values, comes_before));
}

Names untyped_columns(const TableState& state) {
  Names names;
  for (const StoredColumn& column : state.columns) {
    if (!column.settled && !column.excluded && column.mapped_type.empty()) names.push_back(column.name);
  }
  return names;
}

}  // namespace

Store::Store(engine::Database& database, const project::Project& project, Listener& listener,
             const format::Records& records, std::string detached_at)
    : impl_(std::make_unique<Impl>(database, project, listener, records, std::move(detached_at))) {}

Store::~Store() = default;

void Store::validate() const {
  std::map<std::string, sql::TableName> stored;
  for (const auto& [name, table] : impl_->tables) {
    const auto [other, is_new] = stored.try_emplace(lower(versions_table(name).name), name);
    if (!is_new) {
      throw invalid(table.settings.table.where,
                    fmt("{} and {} would share {}", name.text(), other->second.text(), versions_table(name).text()),
                    "rename one of them");
    }
    history::validate(table.settings, table.state, impl_->database);
  }
}

TableStatus Store::status(const sql::TableName& table) const {
  const auto& [settings, state] = impl_->tables.at(table);
  return {
      .collected = state.collected,
      .error = state.error,
      .columns = mirror_columns(state),
      .unique = state.collected ? unique_columns(settings, state) : Names{},
      .untyped = untyped_columns(state),
      .rows = state.rows,
      .generation = state.generation,
      .changed_batch = state.changed_batch,
      .purged_through = state.purged_through,
      .rejudge_due = is_rejudge_due(settings, state),
      .collected_at = state.collected_at,
      .position = position_of(state),
      .quarantined = state.quarantined,
  };
}

std::optional<int64_t> Store::retained_bytes(const sql::TableName& table) const {
  const auto& [settings, state] = impl_->tables.at(table);
  if (state.log_position.empty() || is_inherited(state, impl_->detached_at)) return std::nullopt;
  std::unique_ptr<sources::Connector>& connector = impl_->asked[&settings.source];
  if (!connector) connector = sources::connect(impl_->project, settings.source, impl_->database);
  return impl_->log_of(settings.source, *connector).retained_bytes(table);
}

bool Store::was_collected_elsewhere() const {
  return std::ranges::any_of(impl_->states, [&](const auto& entry) {
    const auto& [name, state] = entry;
    if (state.log_position.empty()) return false;
    // It may have left the project.
    project::Source source{.name = {name.substr(0, name.find('.'))}, .type = project::SourceType::Postgres};
    for (const project::Source& declared : impl_->project.sources) {
      if (declared.type == source.type && same_name(declared.name.value, source.name.value)) source = declared;
    }
    return sources::connect(impl_->project, source, impl_->database)
        ->change_log()
        ->was_taken_elsewhere(state.log_position);
  });
}

StepResult Store::rejudge(const sql::TableName& table) {
  return impl_->attempt(impl_->tables.at(table), impl_->database, history::rejudge);
}

std::vector<StepResult> Store::retry_quarantined(const std::vector<sql::TableName>& tables,
                                                 const CollectOptions& options) {
  const Instant seen = impl_->seen_at(options.clock);
  std::vector<StepResult> results;
  for (const sql::TableName& table : tables) {
    TableState& state = impl_->tables.at(table).state;
    if (state.quarantined > 0) state.reads = all_reads(impl_->database, table);
    const StepResult judged = rejudge(table);
    results.push_back(judged.status == StepStatus::Broken
                          ? judged
                          : impl_->attempt(impl_->tables.at(table), impl_->database, [&](Job& job) {
                              impl_->start(job, options, seen);
                              job.result.status = judged.status;
                              retry(job);
                            }));
  }
  return results;
}

void Store::assume_types(const sql::TableName& table, const sql::Columns& columns) {
  const StepResult result = impl_->attempt(impl_->tables.at(table), impl_->database, [&](Job& job) {
    for (const std::string& name : untyped_columns(job.state))
      job.state.column(name)->type = sql::find_column(columns, name)->type;
    rewrite(job);
  });
  if (result.status == StepStatus::Broken) throw failed(fmt("{}: {}", result.name, result.error));
}

void Store::purge(const sql::TableName& table, Instant clock) {
  if (!impl_->tables.at(table).settings.table.purge_after) return;
  const StepResult result =
      impl_->attempt(impl_->tables.at(table), impl_->database, [&](Job& job) { history::purge(job, clock); });
  if (result.status == StepStatus::Broken) throw failed(fmt("can't purge {}: {}", result.name, result.error));
}

bool Store::reset(const sql::TableName& table) {
  const auto found = impl_->states.find(state_name(table));
  if (found == impl_->states.end()) return false;
  const std::string position = found->second.log_position;
  const bool is_originals = is_inherited(found->second, impl_->detached_at);
  TableState blank{
      .has_row = found->second.has_row, .seen = found->second.seen, .generation = found->second.generation + 1};
  sql::Statements statements{forget_reads(table), forget_quarantine(table), forget_copy_keys(table),
                             save_state(table, blank, count_quarantined(table))};
  if (found->second.collected)
    statements.insert(statements.end(), {sql::Drop{table, true}, sql::Drop{versions_table(table)}});
  impl_->database.commit(statements);
  found->second = blank;
  found->second.has_row = true;
  if (is_originals) return true;
  const auto source = std::ranges::find_if(
      impl_->project.sources, [&](const project::Source& each) { return same_name(each.name.value, table.schema); });
  if (source == impl_->project.sources.end() || source->type != project::SourceType::Postgres) {
    if (!position.empty()) impl_->listener.warn(table.text(), left_behind(position, "its source has left the project"));
    return true;
  }
  const std::unique_ptr<sources::Connector> connector = sources::connect(impl_->project, *source, impl_->database);
  impl_->log_of(*source, *connector).release(table, position);
  return true;
}

plan::TableShape Store::preview(const sql::TableName& table, bool with_values) const {
  const auto& [settings, state] = impl_->tables.at(table);
  Listener silent;
  Job job(settings, state, impl_->database, silent);
  history::preview(job, *sources::connect(impl_->project, settings.source, impl_->database), with_values);
  return {mirror_columns(job.state), status(table).unique, untyped_columns(job.state)};
}

plan::Feed Store::mirror(const sql::TableName& table, std::optional<Batch> since) const {
  const auto& [settings, state] = impl_->tables.at(table);
  return mirror_feed(settings, state, since);
}

plan::Feed Store::history(const sql::TableName& table, std::optional<Batch> since) const {
  const auto& [settings, state] = impl_->tables.at(table);
  return history_feed(settings, state, since);
}

sql::Rel Store::replayed_mirror(const sql::TableName& table, Batch through) const {
  const Impl::Table& found = impl_->tables.at(table);
  return mirror_of(replayed(*impl_->database.connect(), found.settings, found.state, through),
                   mirror_fields(found.settings, found.state));
}

sql::Rel Store::replayed_history(const sql::TableName& table, Batch through) const {
  const Impl::Table& found = impl_->tables.at(table);
  return history_of(replayed(*impl_->database.connect(), found.settings, found.state, through),
                    mirror_fields(found.settings, found.state));
}

sql::Statements Store::views() const {
  sql::Statements statements{create_quarantine_view()};
  for (const auto& [name, table] : impl_->tables) {
    if (table.state.collected)
      sql::append(statements, {sql::CreateSchema{name.schema}, mirror_view(table.settings, table.state)});
  }
  return statements;
}

void Store::copy_from(const format::Records& original, Batch through) {
  std::map<std::string, TableState> others = load_states(impl_->database, original);
  for (auto& [name, table] : impl_->tables) {
    TableState& other = others[state_name(name)];
    if (!other.collected) continue;
    other.reads = all_reads(impl_->database, name, original);
    Job job(table.settings, other, impl_->database, impl_->listener);
    copy(job, original, through);
    if (!job.sealed) continue;
    commit(impl_->database, {&job});
    recount_quarantine(job);
    table.state = std::move(job.state);
  }
}

}  // namespace granary::history
