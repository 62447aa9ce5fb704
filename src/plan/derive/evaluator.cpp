#include "plan/derive/evaluator.hpp"

#include <algorithm>

#include "plan/calendar/zone.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::Rel;

// Catalogs that exist only in trees.
constexpr std::string_view before_catalog = "(before)";
constexpr std::string_view kept_catalog = "(kept)";

Rel in_catalog(const Rel& scan, std::string_view catalog) {
  sql::RelNode node = *scan;
  node.table.catalog = catalog;
  return sql::make(std::move(node));
}

}  // namespace

Rel with_stored_keys(engine::ScratchSpace& scratch, const Rel& changes) {
  if (changes->kind != sql::RelKind::Join || changes->join != sql::JoinKind::Semi)
    return sql::map_children(changes, [&](const Rel& child) { return with_stored_keys(scratch, child); });
  return sql::with_inputs(changes, {changes->inputs[0], scratch.stash("keys", changes->inputs[1]).rows});
}

Evaluator::Evaluator(engine::ScratchSpace& scratch, Feeds feeds, Over over, std::optional<Periods> periods)
    : scratch_(scratch), feeds_(std::move(feeds)), over_(over), periods_(std::move(periods)) {}

const Feed* Evaluator::changed_feed(const sql::TableName& table) const {
  const auto found = feeds_.find(table);
  return found != feeds_.end() && found->second.changes ? &found->second : nullptr;
}

bool Evaluator::may_change(const Rel& query) const {
  return std::ranges::any_of(sql::scans(query), [&](const Rel& leaf) { return changed_feed(leaf->table) != nullptr; });
}

Rel Evaluator::before(const Rel& query) const {
  if (query->kind != sql::RelKind::Scan)
    return sql::map_children(query, [&](const Rel& child) { return before(child); });
  return changed_feed(query->table) != nullptr ? in_catalog(query, before_catalog) : query;
}

Rel Evaluator::relation(const sql::TableName& table) const {
  if (table.catalog == before_catalog) return feeds_.at({table.schema, table.name}).before;
  const auto found = feeds_.find(table);
  return found == feeds_.end() ? Rel{} : found->second.now;
}

HistoryOf Evaluator::histories() const {
  return [this](const sql::TableName& table) { return relation(table); };
}

Rel Evaluator::over_rows(const Rel& query) const {
  if (query->kind != sql::RelKind::Scan) {
    return sql::map_children(query, [&](const Rel& child) { return over_rows(child); });
  }
  const Rel stored = relation(query->table);
  return stored ? stored.project(query->fields) : query;
}

Rel Evaluator::resolve(const Rel& query) {
  if (!reads_histories()) return over_rows(query);
  return timeline(scratch_, query, histories(), periods_);
}

Rel Evaluator::resolve_by_instants(const Rel& query) {
  return timeline_by_instants(scratch_, query, histories(), periods_);
}

Rel Evaluator::latest(const Rel& query) const {
  return as_of(query, histories(), periods_, periods_ ? sql::instant(periods_->last) : just_before(end_of_time()));
}

Evaluator::Kept Evaluator::keep(std::string_view purpose, const Rel& query) {
  const Rel stored = scratch_.stash(purpose, resolve(query)).rows;
  const Rel timeless = sql::scan(stored->table, query.columns());
  if (!reads_histories()) return {timeless, timeless};
  const Rel rows = in_catalog(timeless, kept_catalog);
  feeds_[rows->table] = {.now = stored};
  return {rows, timeless};
}

engine::Scratch Evaluator::values(std::string_view purpose, const Rel& query) {
  return scratch_.stash(purpose, resolve(query).select(query.columns()).distinct());
}

}  // namespace granary::plan
