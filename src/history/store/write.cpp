#include "history/store/write.hpp"

#include <algorithm>
#include <mutex>

#include "history/extract/changes.hpp"
#include "history/intake/row_ids.hpp"
#include "history/quarantine/quarantine.hpp"
#include "history/schema/variants.hpp"
#include "history/store/feeds.hpp"
#include "history/store/markers.hpp"
#include "history/store/rules.hpp"
#include "plan/bind/translation.hpp"
#include "sql/walk.hpp"

namespace granary::history {
namespace {

using sql::col;
using sql::Expr;
using sql::JoinKind;
using sql::Rel;

const sql::Columns marker_columns{{ends_column, "TIMESTAMP"}, {ended_column, "BIGINT"}, {opens_column, "BOOLEAN"}};
const std::string old_prefix = working_prefix + "old.";

// The engine's zone maps depend on it.
std::vector<sql::SortKey> in_arrival_order() {
  return {{col(batch_column)}, {col(place_column)}};
}

class Writer {
 public:
  explicit Writer(Job& job)
      : job_(job),
        table_(versions_table(job.settings.name())),
        key_(job.state.key()),
        columns_(version_columns(job.state)),
        all_(concat(sql::names_of(columns_), sql::names_of(marker_columns))),
        fault_(fault_of(job.session, job.settings, job.state)),
        counts_(counts(fault_, job.settings, job.state)),
        in_opening_(in_opening(job.settings, job.state)) {}

  bool needs_rewrite(const NewVersions& news) const {
    return !job_.stored || job_.needs_rewrite || news.withdrawn || job_.before.judged_by != job_.state.judged_by ||
           !sql::equal(in_opening_, in_opening(job_.settings, job_.before)) || judges_changed_column();
  }

  // After the statements that read the table as it was. No marker moves, so the generation stays.
  void alter() {
    if (job_.alterations.empty()) return;
    ++job_.state.column_changes;
    ++job_.state.generation;
    for (StoredColumn& column : job_.state.columns) {
      const StoredColumn* old = job_.before.column(column.name);
      if (old == nullptr || old->type != column.type) column.changed_in = job_.state.column_changes;
    }
    sql::append(job_.statements, job_.alterations);
    job_.statements.emplace_back(mirror_view(job_.settings, job_.state));
    job_.result.status = StepStatus::Done;
  }

  // Marks the new versions among the old ones of their keys. An old one whose markers change is moved to the end of
  // the table: that is quicker than an update, and puts all that a batch changed where zone maps find it.
  void append(const NewVersions& news) {
    const Rel fresh = stamped(news.versions).with({{counts_column, counts_}});
    sql::Fields old{{counts_column, sql::boolean(true)}};
    sql::Columns columns = columns_;
    columns.push_back({counts_column, "BOOLEAN"});
    for (const auto& [name, type] : marker_columns) {
      old.push_back({old_prefix + name, col(name)});
      columns.push_back({old_prefix + name, type});
    }
    // Versions that only follow change no marker but the latest one's end, however long the key's history is.
    const Rel candidates = news.tips ? news.tips : job_.stored;
    const Rel neighbours =
        sql::matching(JoinKind::Semi, candidates.filter(sql::not_null(col(ends_column))), news.versions, key_);
    const Expr opens =
        news.tips ? sql::coalesce({col(old_prefix + opens_column), col(opens_column)}) : col(opens_column);
    const Expr old_ended = col(old_prefix + ended_column);
    const Expr ended = sql::case_of(
        {sql::infix(old_ended, ">", sql::integer(0)), old_ended, is_latest(), bigint(0), bigint(job_.batch)});
    const Rel remarked = marked_quickly(sql::union_all({padded(fresh, columns), padded(neighbours.with(old), columns)}))
                             .with({{ended_column, ended}, {opens_column, opens}})
                             .filter(sql::any_of({is_new(), differs_from(old_prefix, sql::names_of(marker_columns))}));
    const engine::Scratch marks = job_.scratch.stash("marks", remarked);
    if (marks.count == 0) return;
    const Tally tally =
        tally_of(marks.rows, sql::all_of({sql::eq(old_ended, sql::integer(0)), sql::negate(col(deleted_column))}));
    job_.state.rows += tally.shown;
    job_.state.set_aside += tally.set_aside;
    if (tally.added < marks.count) {
      job_.statements.push_back(delete_versions(job_, marks.rows.filter(sql::negate(is_new()))));
    }
    job_.statements.emplace_back(sql::Insert{table_, as_stored(marks.rows.select(all_)).sorted(in_arrival_order())});
    if (fault_ && tally.set_aside > 0) quarantine_versions(job_, marks.rows.filter(is_new()), fault_, false);
  }

  // Builds the table anew under another name, so that the engine can use all its threads and the commit is short.
  void rewrite(const NewVersions& news) {
    std::vector<Rel> parts;
    if (job_.stored) parts.push_back(with_withdrawals(job_.stored.select(sql::names_of(columns_)), news.withdrawn));
    if (news.versions) parts.push_back(stamped(news.versions));
    if (parts.empty()) parts.push_back(sql::no_rows(columns_));
    const Rel versions = sql::union_all(parts).with({{counts_column, counts_}});
    const sql::TableName building{table_.schema, std::string(engine::hidden_prefix) + table_.name};
    job_.session.execute(sql::Drop{building});
    // Most keys of a big table have one version, and need no window.
    const Rel repeated = news.unique && !job_.stored ? Rel() : repeated_keys(job_, versions, key_);
    Rel rows = versions.with(markers_alone(in_opening_)).select(all_);
    Rel marks;
    if (repeated) {
      const Rel rivals = sql::matching(JoinKind::Semi, versions, repeated, key_);
      marks = job_.scratch.stash("marks", marked(rivals, key_, in_opening_)).rows;
      rows = sql::union_all(
          {sql::matching(JoinKind::Anti, rows, repeated, key_), marks.select(all_).sorted(in_arrival_order())});
    }
    job_.session.execute(sql::CreateTable{building, as_stored(rows)});
    building_ = building;
    const Rel built = sql::scan(building, all_);
    count_rewritten(built, marks);
    if ((fault_ && job_.state.set_aside > 0) || job_.before.set_aside > 0)
      quarantine_versions(job_, built, fault_, true);
    job_.statements.insert(job_.statements.end(), {sql::Drop{table_}, sql::Rename{building, table_.name},
                                                   mirror_view(job_.settings, job_.state)});
    ++job_.state.generation;
    job_.result.status = StepStatus::Done;
    // Two tables of a source must not both try to make its schema.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    job_.session.execute(sql::CreateSchema{job_.settings.name().schema});
  }

  // After a failure. If this fails too, the table's next rewrite clears up.
  void abandon() noexcept {
    try {
      if (building_) job_.session.execute(sql::Drop{*building_});
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch)
    }
  }

 private:
  struct Tally {
    int64_t added = 0;
    int64_t set_aside = 0;
    int64_t shown = 0;  // in the mirror, less those that were
  };

  // Whether a map or a check reads a column that is new or has another type, and so may judge old versions otherwise.
  bool judges_changed_column() const {
    return fault_ && std::ranges::any_of(sql::columns_in(fault_), [&](const std::string& name) {
             const StoredColumn* column = job_.state.column(name);
             const StoredColumn* old = job_.before.column(name);
             return column != nullptr &&
                    (old == nullptr || old->type != column->type || old->settled != column->settled);
           });
  }

  Expr is_new() const { return sql::eq(col(batch_column), bigint(job_.batch)); }

  Rel as_stored(const Rel& versions) const {
    const sql::Fields signs = zero_signs(job_.state);
    return signs.empty() ? versions : versions.with(signs);
  }

  // In a large batch, it pays to keep the keys that have one version out of the window.
  Rel marked_quickly(const Rel& versions) const {
    constexpr int64_t large_batch = 100'000;
    if (job_.result.rows_read < large_batch) return marked(versions, key_, in_opening_);
    const Rel repeated = repeated_keys(job_, versions, key_);
    const Rel alone = versions.with(markers_alone(in_opening_));
    if (!repeated) return alone;
    return sql::union_all(
        {sql::matching(JoinKind::Anti, alone, repeated, key_),
         marked(sql::matching(JoinKind::Semi, versions, repeated, key_), key_, in_opening_).select(alone.columns())});
  }

  Rel stamped(const Rel& versions) const {
    return padded(versions.with({{collected_column, sql::instant(job_.seen)},
                                 {batch_column, bigint(job_.batch)},
                                 {withdrawn_column, bigint(0)}}),
                  columns_);
  }

  Rel with_withdrawals(const Rel& versions, const Rel& withdrawn) const {
    if (!withdrawn) return versions;
    const Expr is_withdrawn = sql::not_null(col(old_prefix + place_column));
    return versions
        .join(JoinKind::Left, withdrawn.select(version_id).prefixed(old_prefix), sql::equal_on(version_id, old_prefix))
        .with({{withdrawn_column, sql::if_else(is_withdrawn, bigint(job_.batch), col(withdrawn_column))}})
        .select(versions.columns());
  }

  // Of the new versions that count: those that come after a row of their key, and those that delete one.
  sql::Fields successions() const {
    const auto count = [&](const Expr& kind) {
      return sql::count_rows(sql::all_of({is_new(), sql::not_null(col(ends_column)), col(follows_column), kind}));
    };
    return {{"updated", count(sql::negate(col(deleted_column)))}, {"deleted", count(col(deleted_column))}};
  }

  // Also sets the counts of the job's result.
  Tally tally_of(const Rel& versions, const Expr& was_shown) {
    const Expr counted = sql::not_null(col(ends_column));
    sql::Fields counts = successions();
    counts.insert(
        counts.end(),
        {{"rows", sql::count_rows(sql::all_of({is_new(), counted, sql::negate(col(deleted_column))}))},
         {"added", sql::count_rows(is_new())},
         {"set_aside", sql::count_rows(sql::negate(counted))},
         {"shown", sql::infix(sql::count_rows(is_in_mirror()), "-", sql::count_rows(was_shown))},
         {"counted", sql::count_rows(sql::all_of({is_new(), counted}))},
         {"tied", sql::count_rows(sql::all_of({is_new(), sql::eq(col(ends_column), col(effective_column))}))}});
    const engine::Row row = job_.session.query(versions.group({}, counts)).at(0);
    const auto at = [&](size_t index) { return engine::to_integer(row[index]); };
    job_.result.updated = at(0);
    job_.result.deleted = at(1);
    job_.result.inserted = at(2) - at(0);
    if (at(3) > 0) job_.state.changed_batch = job_.batch;
    if (at(6) > 0) job_.result.status = StepStatus::Done;
    if (at(7) > 0 && job_.state.extract() == project::Extract::Changes && !job_.state.identity.key.empty())
      warn_of_ties(job_, versions.filter(is_new()));
    return {at(3), at(4), at(5)};
  }

  void count_rewritten(const Rel& built, const Rel& marks) {
    const Tally tally = tally_of(built.with({{follows_column, sql::boolean(false)}}), sql::boolean(false));
    job_.state.rows = tally.shown;
    job_.state.set_aside = tally.set_aside;
    if (!marks || tally.added == 0) return;
    const engine::Row row = job_.session.query(marks.group({}, successions())).at(0);
    job_.result.updated = engine::to_integer(row[0]);
    job_.result.deleted = engine::to_integer(row[1]);
    job_.result.inserted -= job_.result.updated;
  }

  Job& job_;
  sql::TableName table_;
  Names key_;
  sql::Columns columns_;
  Names all_;
  Expr fault_;
  Expr counts_;
  Expr in_opening_;
  std::optional<sql::TableName> building_;
};

}  // namespace

void require_sound_checks(Job& job) {
  const Rel empty = sql::no_rows(version_columns(job.state));
  for (const project::Check& check : job.settings.table.checks) {
    const Expr holds = bind_check(job.session, check, job.settings, job.state);
    try {
      job.session.describe(empty.project({{"holds", holds}}));
    } catch (const engine::SqlError& error) {
      throw Error(Failure::Failed, error.what(), "mend the check, or declare its columns' types",
                  check.predicate.where);
    }
    if (job.settings.project.cluster)
      plan::require_translatable(job.session, check.predicate, holds, version_columns(job.state));
  }
}

void write(Job& job, const NewVersions& news, const std::function<void()>& confirm) {
  job.state.collected = true;
  note_edited_columns(job);
  job.state.judged_by = job.settings.judging(job.state);
  Writer writer(job);
  try {
    if (writer.needs_rewrite(news)) {
      require_sound_checks(job);
      writer.rewrite(news);
    } else {
      writer.alter();
      if (news.versions) writer.append(news);
    }
    if (confirm) confirm();
    seal(job);
  } catch (...) {
    writer.abandon();
    throw;
  }
}

sql::Statement delete_versions(const Job& job, const Rel& versions) {
  return sql::Delete{versions_table(job.settings.name()), sql::equal_on(version_id, old_prefix),
                     versions.select(version_id).prefixed(old_prefix)};
}

void seal(Job& job) {
  const sql::TableName& table = job.settings.name();
  // It can have changed only where nothing that was collected depends on it.
  if (job.settings.table.extract != project::Extract::None)
    job.state.identity.timezone = job.settings.source.timezone.value;
  const auto reads = std::span(job.state.reads).subspan(std::min(job.before.reads.size(), job.state.reads.size()));
  if (!reads.empty()) job.statements.push_back(save_reads(table, reads));
  job.statements.push_back(save_state(table, job.state, job.quarantine_touched ? count_quarantined(table) : Rel()));
  job.state.has_row = true;
  job.sealed = true;
}

void recount_quarantine(Job& job) {
  if (!job.quarantine_touched) return;
  const auto count = [&](const Rel& rows) { return engine::to_integer(job.session.query(rows).at(0).at(0)); };
  const sql::TableName& table = job.settings.name();
  job.state.quarantined = count(count_quarantined(table));
  job.result.quarantined = job.batch == 0 ? std::max<int64_t>(0, job.state.quarantined - job.before.quarantined)
                                          : count(count_quarantined(table, job.batch));
  if (job.result.quarantined > 0) job.result.status = StepStatus::Done;
}

}  // namespace granary::history
