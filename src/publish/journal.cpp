#include "publish/journal.hpp"

#include <algorithm>

namespace granary::publish {
namespace {

const std::string since_column = "_since";

// A journal may always grow to this, however small its table.
constexpr int64_t few_rows = 10'000;

sql::TableName journal_of(const std::string& origin) {
  return {"meta", "unsent." + origin};
}

sql::Columns identity_of(const plan::Layout& layout) {
  sql::Columns columns;
  for (const std::string& name : layout.key) columns.push_back({name, layout.type_of(name)});
  return columns.empty() ? layout.columns : columns;
}

// By position, since a role's view has other names than its dimension.
Names numbered(size_t count) {
  Names names;
  for (size_t i = 1; i <= count; ++i) names.push_back(fmt("key_{}", i));
  return names;
}

}  // namespace

sql::Statements drop_journal(Ledger& ledger, const std::string& origin) {
  if (ledger.journals.erase(origin) == 0) return {};
  return {sql::Drop{journal_of(origin)}};
}

sql::Statements extend_journal(Ledger& ledger, const std::string& origin, int64_t stamp, const load::Draft& draft) {
  if (draft.is_new()) return drop_journal(ledger, origin);
  const sql::Columns key = identity_of(draft.layout);
  const int64_t added = draft.counts().inserted + draft.counts().updated + draft.counts().deleted;
  sql::Statements statements;
  if (const auto found = ledger.journals.find(origin); found != ledger.journals.end()) {
    // Past the size of the table, it is cheaper to send a target that is so far behind all of it.
    if (found->second.key != key || found->second.rows + added > std::max(draft.tally.rows, few_rows))
      statements = drop_journal(ledger, origin);
  }
  const sql::Rel keys = draft.feed()
                            .changes.select(sql::names_of(key))
                            .renamed(numbered(key.size()))
                            .distinct()
                            .with({{since_column, sql::cast(sql::integer(stamp), "BIGINT")}});
  const auto [journal, is_new] = ledger.journals.try_emplace(origin, key);
  journal->second.rows += added;
  if (is_new) {
    statements.emplace_back(sql::CreateTable{journal_of(origin), keys});
  } else {
    statements.emplace_back(sql::Insert{journal_of(origin), keys});
  }
  return statements;
}

Changes changes_of(engine::ScratchSpace& scratch, const Table& table, const std::vector<sql::Rel>& keys) {
  const Names identity = table.identity();
  Changes changes{.keys = scratch.stash("keys", sql::union_all(keys).distinct())};
  changes.has_null_key = scratch.engine().count(changes.keys.rows.filter(sql::any_is_null(identity))) > 0;
  changes.rows = scratch.stash(
      "rows", sql::matching(sql::JoinKind::Semi, table.rows, changes.keys.rows, identity, changes.has_null_key));
  return changes;
}

std::optional<Changes> changes_since(engine::ScratchSpace& scratch, const Ledger& ledger, const Table& table,
                                     const std::string& mark) {
  const auto found = ledger.journals.find(table.origin);
  const Names identity = table.identity();
  const int64_t stamp = std::strtoll(mark.substr(mark.rfind('@') + 1).c_str(), nullptr, 10);
  if (found == ledger.journals.end() || mark != Table::mark_of(table.origin, stamp)) return std::nullopt;
  // The key may have been edited with no change to the rows. A role's view has its dimension's, by another name.
  const bool is_view = lower(table.name.text()) != table.origin;
  if (!is_view && sql::names_of(found->second.key) != identity) return std::nullopt;
  const Names stored = numbered(identity.size());
  const sql::Expr since = sql::col(since_column);
  const sql::Rel entries = sql::scan(journal_of(table.origin), concat(stored, {since_column}))
                               .filter(sql::infix(since, ">=", sql::integer(stamp)));
  if (scratch.engine().count(entries.filter(sql::eq(since, sql::integer(stamp)))) == 0) return std::nullopt;
  return changes_of(scratch, table, {entries.select(stored).renamed(identity)});
}

}  // namespace granary::publish
