#include "history/intake/collect.hpp"

#include <algorithm>

#include "history/extract/changes.hpp"
#include "history/extract/log.hpp"
#include "history/extract/snapshots.hpp"
#include "history/extract/unfinished.hpp"
#include "history/extract/watermark.hpp"
#include "history/intake/live.hpp"
#include "history/intake/row_ids.hpp"
#include "history/quarantine/quarantine.hpp"
#include "history/schema/drift.hpp"
#include "history/schema/exclusions.hpp"
#include "history/schema/shape.hpp"
#include "history/schema/variants.hpp"
#include "history/store/feeds.hpp"
#include "history/store/rules.hpp"
#include "history/store/write.hpp"

namespace granary::history {
namespace {

using project::Extract;

constexpr int64_t previewed_rows = 10000;

bool tells_the_present(Extract extract) {
  return extract == Extract::Full || extract == Extract::Watermark || extract == Extract::Log;
}

std::map<std::string, sources::Part> known_parts(const Job& job) {
  const bool is_read_whole = tells_the_present(job.settings.table.extract);
  std::map<std::string, sources::Part> known;
  if (is_read_whole && job.before.read_by != job.settings.reading()) return known;
  if (job.reconciles) return known;
  for (const Read& read : job.before.reads) {
    if (!is_read_whole || read.batch == job.before.reads.back().batch) known[read.part.id()] = read.part;
  }
  return known;
}

sources::Request request_for(Job& job) {
  sources::Request request{job.settings.table, job.state.memory, known_parts(job)};
  request.wants_copy = job.reconciles || job.before.read_by != job.settings.reading();
  // Each version that is set aside is listed once, so any more are rows that never became one.
  request.lacks_values = job.before.quarantined > (job.settings.table.ignore_deletes ? 0 : job.before.set_aside) ||
                         std::ranges::any_of(job.before.columns, &StoredColumn::has_unfit);
  if (job.settings.table.extract != Extract::Watermark) return request;
  if (job.before.read_by != job.settings.reading()) {
    // The edit may change rows behind the watermark.
    job.state.watermark_column = job.settings.watermark_column(job.session);
  } else if (!job.reconciles) {
    request.bound = lower_bound(job);
  }
  return request;
}

// A source's own key, by the names that the table gives those columns.
Names renamed_key(const Settings& settings, Names key) {
  for (std::string& name : key) {
    if (settings.excludes(name)) {
      throw failed(fmt("'{}' is excluded, but it is part of the primary key", name), "set another `key`");
    }
    for (const project::ColumnSetting& column : settings.table.columns) {
      if (settings.column(name) == nullptr && find_name(values_of(column.from), name)) name = column.name.value;
    }
  }
  return key;
}

void identify(Job& job, const sources::Offer& offer) {
  Identity identity = job.settings.identity();
  if (identity.key.empty()) identity.key = renamed_key(job.settings, offer.key);
  job.key_ignores_case = offer.key_ignores_case && (job.settings.table.key.empty() ||
                                                    std::ranges::is_permutation(identity.key, offer.key, same_name));
  if (!job.before.collected) {
    job.state.identity = std::move(identity);
    return;
  }
  const Names& then = job.before.identity.key;
  if (job.settings.table.key.empty() && !std::ranges::is_permutation(identity.key, then, same_name)) {
    throw needs_reset(
        job.settings, job.settings.table.where,
        fmt("the key was {}, and not the source's primary key of today,", then.empty() ? "none" : join(then)));
  }
}

void restamp(Job& job, const std::vector<sources::Part>& touched) {
  std::map<std::string, Read*> last;
  for (Read& read : job.state.reads) last[read.part.id()] = &read;
  std::vector<Read> changed;
  for (const sources::Part& part : touched) {
    last.at(part.id())->part = part;
    changed.push_back(*last.at(part.id()));
  }
  std::ranges::move(save_changed_reads(job.settings.name(), changed), std::back_inserter(job.statements));
}

NewVersions versions_of_snapshots(Job& job, const Staged& staged, const Arrival& arrival, const Copy& copy) {
  std::set<Instant> dates;
  for (const StagedPart& part : staged.parts) dates.insert(part.read.seen);
  sql::Exprs replaced;
  for (const Read& read : job.before.reads) {
    if (dates.contains(read.seen)) replaced.push_back(bigint(read.id));
  }
  if (!replaced.empty() && job.before.quarantined > 0) release(job, sql::in_list(read_of_place(), replaced));
  return versions_of_copies(job, dates, copy.rows, arrival.flawed > 0 ? arrival.unsound() : sql::Rel());
}

// Deletes that were deduced have the place of an earlier read.
void count_drift(Job& job, const Staged& staged, const sql::Rel& versions) {
  if (!job.reconciles || !job.stored || !versions) return;
  const int64_t read = staged.parts.back().read.id;
  const sql::Expr missed = job.settings.table.extract == Extract::Log
                               ? sql::boolean(true)
                               : sql::any_of({sql::negate(is_in_reads(read, read)), is_behind_watermark(job)});
  job.result.drifted = job.session.count(versions.filter(missed));
}

// `earlier` are the versions that a log's changes have added.
NewVersions versions_of(Job& job, const Staged& staged, const Arrival& arrival, const sql::Rel& earlier) {
  const Extract extract = job.settings.table.extract;
  if (extract == Extract::Changes) {
    quarantine_rows(job, arrival, {});
    if (arrival.count == arrival.flawed) return {};
    const sql::Rel rows = not_yet_collected(job, staged, arrival.sound());
    release_mended(job, staged, rows);
    NewVersions news = versions_of_changes(rows);
    news.unique = job.state.identity.key.empty();
    return news;
  }
  const Copy copy = one_row_a_key(job, arrival, extract == Extract::Snapshots);
  const bool whole = extract != Extract::Watermark || job.reads_whole;
  NewVersions news = extract == Extract::Snapshots ? versions_of_snapshots(job, staged, arrival, copy)
                                                   : versions_of_present(job, arrival, copy, whole, earlier);
  count_drift(job, staged, news.versions);
  release_mended(job, staged, arrival.sound());
  quarantine_rows(job, arrival, copy.losers);
  return news;
}

NewVersions take_changes(Job& job, const Staged& staged) {
  const sql::Rel rows = typed_changes(job, staged);
  if (!rows) return {};
  const Arrival changes = survey(job, rows, true);
  note_negative_zeros(job, changes.rows);
  job.result.rows_read += changes.count;
  quarantine_rows(job, changes, {});
  note_overtaken(job, changes);
  return versions_of_log(job, staged, changes);
}

// A replaced snapshot releases all its rows, so that needs no search.
bool may_mend(const Job& job, const Staged& staged) {
  if (job.before.quarantined == 0 || job.state.extract() == Extract::Snapshots) return false;
  if (job.state.extract() != Extract::Changes)
    return job.needs_rewrite || !job.alterations.empty() || job.before.read_by != job.state.read_by;
  const std::map<std::string, sources::Part> known = known_parts(job);
  return std::ranges::any_of(staged.parts, [&](const StagedPart& part) { return known.contains(part.read.part.id()); });
}

// Those of a table that is not usually read whole. `reconcile` has its own count.
void report_deletes(Job& job, const sql::Rel& versions) {
  const bool is_unusual = job.settings.table.extract == Extract::Log || job.reads_whole;
  if (!is_unusual || job.reconciles || !job.stored || !versions) return;
  const int64_t deletes = job.session.count(versions.filter(sql::col(deleted_column)));
  if (deletes > 0) job.scratch.warn(fmt("the full copy deleted {}", counted(deletes, "row")));
}

// Rows behind the watermark may have a value there too, such as its default.
bool has_new_column(const Job& job, const Staged& staged) {
  return std::ranges::any_of(staged.columns, [&](const StagedColumn& column) {
    const StoredColumn* known = job.before.column(column.name);
    return known == nullptr || known->vanished;
  });
}

Staged read_staged(Job& job, sources::Connector& connector) {
  Staging staging(job);
  connector.read(staging);
  return staging.finish();
}

void take(Job& job, const Staged& staged, sources::Connector& connector, const CollectOptions& options) {
  const bool all_text = std::ranges::all_of(staged.pieces, &Piece::is_text);
  if (all_text) connector.confirm();
  check_exclusions(job, staged);
  take_in_columns(job, staged);
  require_key(job, staged);
  for (const StagedPart& part : staged.parts)
    job.state.reads.emplace_back(part.read).has_columns = column_marks(job.state, part);
  check_vanished(job, staged, options);
  reshape_versions(job, scan_versions(job.settings.name(), job.before));
  job.may_mend = may_mend(job, staged);
  // A first load of typed files goes straight into the table, and is not held in between.
  const bool direct =
      !job.stored && !job.state.identity.key.empty() && std::ranges::none_of(staged.pieces, &Piece::is_text);
  NewVersions news = take_changes(job, staged);
  if (sql::Rel rows = typed_rows(job, staged)) {
    rows = with_kept_row_ids(job, rows, &staged);
    if (options.live) rows = within_window(job, rows, options.live->at(job.settings.name()));
    const Arrival arrival = survey(job, rows, !direct);
    note_negative_zeros(job, arrival.rows);
    job.result.rows_read += arrival.count - staged.known_rows;
    if (!job.before.collected) warn_of_first_sight(job, arrival.count);
    take_back_unfinished(job, staged, arrival);
    const sql::Rel logged = news.versions;
    news = versions_of(job, staged, arrival, logged);
    report_deletes(job, news.versions);
    if (logged) news = {.versions = both(job, logged, news.versions), .tips = news.tips};
    if (job.settings.table.extract == Extract::Watermark) {
      job.state.reads.back().watermark = next_watermark(job, arrival);
    }
  }
  write(job, news, [&] {
    if (!all_text) connector.confirm();
  });
}

}  // namespace

bool is_rejudge_due(const Settings& settings, const TableState& state) {
  return state.collected && state.judged_by != settings.judging(state);
}

void collect(Job& job, sources::Connector& connector, const CollectOptions& options) {
  const project::SourceTable& table = job.settings.table;
  job.reconciles = options.reconcile && (table.extract == Extract::Watermark || table.extract == Extract::Log);
  if (job.reconciles) job.result.drifted = 0;
  redeclare(job);
  sources::Request request = request_for(job);
  if (options.live) narrow(request, job, options.live->at(table.name));
  sources::Offer offer = connector.look(request);
  job.state.selected_by = job.settings.selecting();
  const bool selects_other_rows = table.extract == Extract::Watermark && sources::is_database(job.settings.source) &&
                                  job.before.collected && job.before.selected_by != job.state.selected_by &&
                                  job.before.read_by != job.settings.reading();
  job.reads_whole = job.reconciles || offer.ignores_bound || selects_other_rows;
  if (request.columns) request.columns = concat(*request.columns, offer.key);
  job.state.error.clear();
  job.state.collected_at = job.clock;
  job.state.seen = job.seen;
  job.state.read_by = job.settings.reading();
  job.state.log_position = offer.position;
  job.state.log_place = job.detached_at;
  if (!offer.warning.empty()) job.scratch.warn(offer.warning);
  restamp(job, offer.touched);
  if (offer.has_news) {
    identify(job, offer);
    Staged staged = read_staged(job, connector);
    if (request.bound && !offer.ignores_bound && has_new_column(job, staged)) {
      request.bound.reset();
      job.state.memory = job.before.memory;
      offer = connector.look(request);
      staged = read_staged(job, connector);
    }
    if (job.before.collected || !staged.columns.empty() || !table.columns.empty()) {
      take(job, staged, connector, options);
      return;
    }
  }
  if (!job.before.collected) {
    // An API's path may hold a secret.
    job.scratch.warn(job.settings.source.type == project::SourceType::Files
                         ? fmt("no file that matches {} has any columns yet", table.file.path.value)
                         : "the source has given no rows yet, so there are no columns");
  }
  if (is_rejudge_due(job.settings, job.before)) {
    rewrite(job);
  } else if (!job.statements.empty() || !job.before.has_row || job.before.read_by != job.state.read_by ||
             job.before.log_position != job.state.log_position || job.before.memory != job.state.memory) {
    seal(job);
  }
}

void rewrite(Job& job) {
  reshape_versions(job, scan_versions(job.settings.name(), job.before));
  write(job, {});
}

void rejudge(Job& job) {
  if (!is_rejudge_due(job.settings, job.before)) return;
  redeclare(job);
  rewrite(job);
}

void retire(Job& job) {
  job.state.log_position.clear();
  rejudge(job);
  if (!job.sealed && !job.before.log_position.empty()) seal(job);
}

void copy(Job& job, const format::Records& original, Batch through) {
  const std::string& catalog = original.catalog;
  const sql::TableName& table = job.settings.name();
  std::erase_if(job.state.reads, [&](const Read& read) { return read.batch > through; });
  if (job.state.reads.empty()) return;
  const sql::Rel versions = scan_versions(table, job.before, catalog);
  redeclare(job);
  reshape_versions(job, versions_through(versions, job.before, through));
  job.needs_rewrite = true;
  job.state.has_row = false;
  job.state.error.clear();
  job.state.log_position.clear();  // the slot stays with the other warehouse
  job.state.changed_batch = std::min(job.state.changed_batch, through);
  job.statements = {copy_reads(table, original, through), copy_quarantine(table, catalog, through),
                    copy_copy_keys(table, catalog, job.state.reads.back().id)};
  job.quarantine_touched = true;
  write(job, {});
}

void preview(Job& job, sources::Connector& connector, bool with_values) {
  redeclare(job);
  if (job.settings.table.extract != Extract::None) {
    sources::Request request = request_for(job);
    request.most_rows = with_values ? previewed_rows : 0;
    if (!with_values) request.columns.emplace();
    const sources::Offer offer = connector.look(request);
    if (offer.has_news) {
      identify(job, offer);
      Staging staging(job, previewed_rows);
      connector.read(staging);
      const Staged staged = staging.finish();
      take_in_columns(job, staged);
      require_key(job, staged);
      typed_rows(job, staged);
    }
  }
  if (job.state.columns.empty()) throw failed(fmt("{} has no columns yet", job.settings.name().text()));
  job.state.collected = true;
  require_sound_checks(job);
}

}  // namespace granary::history
