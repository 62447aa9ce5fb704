#include <algorithm>
#include <nlohmann/json.hpp>

#include "history/extract/snapshots.hpp"
#include "history/intake/collect.hpp"
#include "history/quarantine/quarantine.hpp"
#include "history/schema/shape.hpp"
#include "history/schema/variants.hpp"
#include "history/store/write.hpp"

namespace granary::history {
namespace {

using project::Extract;
using sources::Value;
using sql::col;
using sql::JoinKind;
using Json = nlohmann::ordered_json;

Value value_of(const Json& member) {
  return member.is_string() ? Value{Value::Kind::Spelled, member.get<std::string>()} : Value{};
}

// The row's values for `names`. None for a row that still doesn't divide into them.
std::optional<std::vector<Value>> values_of(const Settings& settings, const Json& row, bool is_malformed,
                                            const Names& names) {
  std::vector<Value> values(names.size());
  const auto& declared = settings.table.columns;
  // Only a file with no header gets its number of fields from the settings.
  if (is_malformed && (settings.table.file.header || row.size() != declared.size() || row.contains("text"))) {
    return std::nullopt;
  }
  size_t position = 0;
  for (const auto& [written, member] : row.items()) {
    const std::string& name = is_malformed ? declared[position++].name.value : written;
    if (settings.excludes(name)) continue;
    for (size_t i = 0; i < names.size(); ++i) {
      if (same_name(names[i], name) || (values[i].text.empty() && find_name(settings.source_names(names[i]), name))) {
        values[i] = value_of(member);
      }
    }
  }
  return values;
}

// Stages the quarantined rows again, each at its old place.
Staged restage(Job& job) {
  Names names = job.state.column_names();
  for (const project::ColumnSetting& column : job.settings.table.columns) {
    if (!find_name(names, column.name.value)) names.push_back(column.name.value);
  }
  const sql::Rel rows =
      unparsed_rows(job).sorted({{col(place_column)}}).select({place_column, row_column, is_malformed_column});
  Staging staging(job);
  int64_t current = 0;
  for (const engine::Row& row : job.session.query(rows)) {
    const auto values = values_of(job.settings, Json::parse(*row[1]), row[2] == "true", names);
    if (!values) continue;
    const int64_t place = engine::to_integer(row[0]);
    if (std::exchange(current, place / lines_in_a_read) != place / lines_in_a_read) {
      staging.resume(*std::ranges::lower_bound(job.before.reads, current, {}, &Read::id));
      for (const std::string& name : names) staging.add_column({name});
    }
    staging.add_row(place % lines_in_a_read, *values);
  }
  return staging.finish();
}

// The rows are put back into their copies, which are then spliced in again.
NewVersions amend_copies(Job& job, const Staged& staged, const Arrival& arrival) {
  std::set<Instant> dates;
  for (const StagedPart& part : staged.parts) dates.insert(part.read.seen);
  std::vector<sql::Exprs> reads;
  for (const Read& read : job.before.reads) {
    if (dates.contains(read.seen)) reads.push_back({bigint(read.id), sql::instant(read.seen)});
  }
  const sql::Rel stored = stored_copies(job, dates);
  const sql::Rel mended = sql::matching(JoinKind::Anti, comparable(job, one_row_a_key(job, arrival, true).rows), stored,
                                        concat(job.state.key(), {seen_column}));
  const sql::Rel rows = job.scratch.stash("amended", sql::union_all({stored, mended.select(stored.columns())})).rows;
  const sql::Rel left = sql::matching(JoinKind::Anti, unparsed_rows(job), arrival.sound(), {place_column});
  const sql::Rel flawed = with_reads(left, {seen_column}, reads).with(key_from_text(job, col(key_text_column)));
  NewVersions news = versions_of_copies(job, dates, rows, job.scratch.stash("flawed", flawed).rows);
  std::vector<Read> changed;
  std::ranges::copy_if(job.state.reads, std::back_inserter(changed),
                       [&](const Read& read) { return dates.contains(read.seen); });
  std::ranges::move(save_changed_reads(job.settings.name(), changed), std::back_inserter(job.statements));
  return news;
}

// A row tells the present only if nothing was read of its key since.
NewVersions amend_present(Job& job, const Arrival& arrival) {
  const std::string later = working_prefix + "later.";
  const sql::Rel stored = job.stored.select(concat(job.state.key(), {collected_column})).prefixed(later);
  const sql::Expr supersedes = sql::all_of(
      {sql::equal_on(job.state.key(), later), sql::infix(col(later + collected_column), ">=", col(seen_column))});
  const sql::Rel rows = one_row_a_key(job, arrival, false).rows.join(JoinKind::Anti, stored, supersedes);
  // Its keys can be read now, so the source is worth reading again for what it has deleted.
  job.state.read_by.clear();
  return versions_of_present(job, arrival, {rows}, false);
}

}  // namespace

void retry(Job& job) {
  if (job.before.quarantined == 0) return;
  const Staged staged = restage(job);
  if (staged.parts.empty()) return;
  take_in_columns(job, staged);
  reshape_versions(job, scan_versions(job.settings.name(), job.before));
  const Arrival arrival = survey(job, typed_rows(job, staged), true);
  note_negative_zeros(job, arrival.rows);
  job.result.rows_read = arrival.count;
  if (arrival.count == arrival.flawed) return;
  NewVersions news;
  if (job.state.extract() == Extract::Changes) {
    news = versions_of_changes(arrival.sound());
  } else {
    news = job.state.extract() == Extract::Snapshots ? amend_copies(job, staged, arrival) : amend_present(job, arrival);
  }
  release(job, sql::boolean(true), arrival.sound());
  job.result.status = StepStatus::Done;
  write(job, news);
}

}  // namespace granary::history
