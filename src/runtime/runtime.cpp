#include "runtime/runtime.hpp"

#include <algorithm>
#include <utility>

#include "engine/duckdb/instance.hpp"
#include "history/quarantine/quarantine.hpp"
#include "plan/bind/corrections.hpp"
#include "plan/calendar/zone.hpp"
#include "publish/selection.hpp"
#include "runtime/cluster.hpp"

namespace granary::runtime {
namespace {

engine::Turn turn_for(const Context& context, Access access) {
  return {access > Access::Read,
          [&context] { context.listener.warn("warehouse", "waiting for `granary serve` to finish what it is doing"); }};
}

std::unique_ptr<engine::Database> open_cluster(const Context& context, Access access) {
  engine::TrinoOptions options = trino_options(context.project);
  options.locks = access > Access::Read;
  options.creates = access == Access::Write;
  // A server on this machine lets go of its change logs for the turn.
  const auto served =
      options.locks && context.served == nullptr ? engine::Instance::reach(meeting_place(context.project)) : nullptr;
  if (served) options.turn = served->open(turn_for(context, access));
  return engine::open_trino(std::move(options));
}

}  // namespace

std::unique_ptr<engine::Database> open_database(const Context& context, Access access) {
  if (context.project.cluster) return open_cluster(context, access);
  const std::filesystem::path& file = context.project.warehouse;
  if (context.served != nullptr) return context.served->open(turn_for(context, access));
  if (const auto served = engine::Instance::reach(file)) return served->open(turn_for(context, access));
  engine::DuckDbOptions options = engine_options(context.project);
  if (access == Access::Write) create_directories(file.parent_path());
  if (exists(file) || access == Access::Write) options.file = file;
  options.read_only = access != Access::Write;
  return engine::open_duckdb(options);
}

std::filesystem::path meeting_place(const project::Project& project) {
  return project.cluster ? project.folder : project.warehouse;
}

std::string place_of(const project::Project& project) {
  if (!project.cluster) return project.warehouse;
  return fmt("{}.{}* on Trino", project.cluster->catalog, project.cluster->prefix);
}

engine::DuckDbOptions engine_options(const project::Project& project) {
  return {.memory_limit = project.memory_limit, .threads = project.threads};
}

Runtime::Runtime(const Context& context, Access access)
    : context_(context), database_(open_database(context, access)), tables_(database_->tables()) {
  if (tables_.empty() && access != Access::Write) database_ = engine::open_duckdb(engine_options(context.project));
  create_or_check();
  if (access != Access::Write) {
    if (access != Access::Look && !context.project.cluster && !has_recorded_home()) record_first_home(access);
    return;
  }
  format::migrate(*database_, std::exchange(version_, format::version));
  const Place latest = detached_at().empty() ? present_place(context.project) : home();  // it may have been renamed
  if (latest != home() || !has_recorded_home()) set_home(latest);
}

Runtime::Runtime(const Context& context, std::unique_ptr<engine::Database> database)
    : context_(context), database_(std::move(database)), tables_(database_->tables()) {
  create_or_check();
}

void Runtime::create_or_check() {
  is_new_ = tables_.empty();
  if (!is_new_) {
    version_ = format::stored_version(
        *database_, tables_, database_->is_remote() ? place_of(context_.project) : context_.project.warehouse.string());
    return;
  }
  sql::Statements statements = format::creation();
  statements.emplace_back(history::create_quarantine_view());
  sql::append(statements, save_home(home_.emplace(present_place(context_.project))));
  database_->commit(statements);
}

bool Runtime::has_recorded_home() const {
  return is_new_ || std::ranges::contains(tables_, format::home_table.name);
}

// So that any copy which is made from now on is detached. The first format allows for the table.
void Runtime::record_first_home(Access access) {
  const sql::Statements record = save_home(home());
  database_.reset();
  try {
    open_database(context_, Access::Write)->commit(record);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is read-only or in use, and a later command does it
  }
  database_ = open_database(context_, access);
}

const format::Records& Runtime::records() {
  return records_ ? *records_ : records_.emplace(format::read_records(*database_, version_));
}

const Place& Runtime::home() {
  if (!home_) home_ = stored_home(*database_, tables_);
  if (home_) return *home_;
  // It is from before warehouses had homes.
  const bool is_copy = !context_.project.cluster && history::Store(*database_, context_.project, context_.listener,
                                                                   history::read_states(*database_, records()), {})
                                                        .was_collected_elsewhere();
  return home_.emplace(is_copy ? Place{"unknown", "another folder"} : present_place(context_.project));
}

const std::string& Runtime::detached_at() {
  if (detached_at_) return *detached_at_;
  return detached_at_.emplace(is_at_home(context_.project, home()) ? "" : present_place(context_.project).id);
}

void Runtime::set_home(const Place& home) {
  database_->commit(save_home(home));
  home_ = home;
  detached_at_.reset();
}

const plan::Graph& Runtime::graph() {
  return graph_ ? *graph_ : graph_.emplace(context_.project, *database_);
}

history::Store& Runtime::store() {
  return store_ ? *store_
                : store_.emplace(
                      *database_, context_.project, context_.listener, history::read_states(*database_, records()),
                      [](engine::Engine& s, const sql::Statements& t, const history::States&) {
                        if (!t.empty()) s.commit(t);
                      },
                      detached_at());
}

catalog::Catalog& Runtime::catalog() {
  if (state_) return *state_;
  catalog::Catalog& read = state_.emplace(*database_, records());
  std::set<std::string> present;
  for (const sql::TableName& table : tables_) present.insert(catalog::key_of(table));
  for (auto& [name, model] : read.models) model.exists = model.exists && present.contains(name);
  for (auto& [name, model] : read.models) note_corrections(model);
  return read;
}

void Runtime::note_corrections(catalog::ModelState& model) {
  const plan::Node* node = model.derived_in < format::version ? graph().find(model.table) : nullptr;
  if (node == nullptr) return;
  const auto stored_columns = [&](const sql::TableName& table) {
    return graph().find_source(table) != nullptr ? store().status(table).columns : state_->of(table).layout.columns;
  };
  if (model.rebuild_because.empty()) model.rebuild_because = plan::why_corrected(graph(), *node, stored_columns);
  model.derived_in = format::version;
}

void Runtime::validate() {
  clock_at(context_.clock);
  graph();
  store().validate();
  for (const project::Target& target : context_.project.targets) publish::selection(graph(), target);
}

Names Runtime::disown_altered_tables() {
  std::map<std::string, sql::Columns> actual;
  for (const auto& [table, columns] : database_->catalog()) actual[catalog::key_of(table)] = columns;
  Names altered;
  for (auto& [name, model] : catalog().models) {
    const bool is_expected = model.exists || catalog().load.as_of.contains(name);
    if (!is_expected || actual[name] == model.layout.columns) continue;
    model.exists = false;
    altered.push_back(name);
  }
  return altered;
}

plan::Clock Runtime::clock_at(Instant utc) {
  const Text& zone = context_.project.timezone;
  if (zone.value == "UTC") return {utc, utc};
  const sql::Expr local = plan::wall_time(sql::instant(utc), zone.value);
  try {
    const engine::Rows rows = database_->query(sql::values({"local"}, {{local}}));
    return {utc, parse_instant(rows.at(0).at(0).value_or("")).value_or(utc)};
  } catch (const engine::SqlError& error) {
    throw invalid(zone.where, error.what(), "name a zone such as UTC or Europe/Oslo");
  }
}

Batch Runtime::last_batch() {
  Batch batch = catalog().load.batch;
  for (const sql::TableName& table : graph().sources()) batch = std::max(batch, store().status(table).changed_batch);
  return batch;
}

catalog::Mark Runtime::mark_of_source(const sql::TableName& table) {
  const history::TableStatus status = store().status(table);
  return {status.changed_batch, status.generation};
}

void Runtime::require_file() const {
  if (is_new_)
    throw failed(fmt("there is no warehouse at {} yet", place_of(context_.project)), "`granary run` builds it");
}

}  // namespace granary::runtime
