#include "history/store/reads.hpp"

#include <algorithm>
#include <limits>

#include "history/quarantine/quarantine.hpp"

namespace granary::history {
namespace {

using format::reads_table;
using sql::col;

Read read_in(const engine::Row& row) {
  return {
      .id = engine::to_integer(row[1]),
      .batch = engine::to_integer(row[2]),
      .extract = extract_named(*row[3]),
      .part = {.name = *row[4],
               .stamp = *row[5],
               .size = engine::to_integer(row[6]),
               .digest = *row[7],
               .whole_lines = engine::to_integer(row[8]),
               .date = instant_in(row[9]),
               .inode = *row[14],
               .origin = *row[15],
               .content = *row[16],
               .was_open = row[17] == "true",
               .rewrites = row[18] == "true",
               .completes = row[19] == "true"},
      .seen = *instant_in(row[10]),
      .watermark = row[11],
      .has_columns = *row[20],
      .has_unreadable_key = row[12] == "true",
      .has_unreadable_rows = row[13] == "true",
  };
}

sql::Rel rows_of(const sql::TableName& table, std::span<const Read> reads) {
  std::vector<sql::Exprs> rows;
  for (const Read& read : reads) {
    const sources::Part& part = read.part;
    rows.push_back({sql::text(state_name(table)),
                    sql::integer(read.id),
                    sql::integer(read.batch),
                    sql::text(word_of(read.extract)),
                    sql::text(part.name),
                    sql::text(part.stamp),
                    sql::integer(part.size),
                    sql::text(part.digest),
                    sql::integer(part.whole_lines),
                    instant_or_null(part.date),
                    sql::instant(read.seen),
                    read.watermark ? sql::text(*read.watermark) : sql::null(),
                    sql::boolean(read.has_unreadable_key),
                    sql::boolean(read.has_unreadable_rows),
                    sql::text(part.inode),
                    sql::text(part.origin),
                    sql::text(part.content),
                    sql::boolean(part.was_open),
                    sql::boolean(part.rewrites),
                    sql::boolean(part.completes),
                    sql::text(read.has_columns)});
  }
  return reads_table.values(std::move(rows));
}

// Completes the rows of meta.reads with the latest reads.
void arrange(std::vector<Read>& reads, const std::vector<Read>& latest) {
  if (!std::ranges::is_sorted(reads, {}, &Read::id)) std::ranges::sort(reads, {}, &Read::id);
  if (latest.empty()) return;
  std::erase_if(reads, [&](const Read& read) { return read.id >= latest.front().id; });
  reads.insert(reads.end(), latest.begin(), latest.end());
}

bool tells_the_present(const Read& read) {
  return extraction_of(read.extract).gives(Content::Present);
}

bool may_be_unfinished(const Read& read) {
  return !read.part.digest.empty() || read.part.was_open;
}

// Whether a read says nothing that the last one in meta.reads doesn't say for it. `previous` came just before it.
bool repeats(const Read& read, const Read& saved, const Read& previous) {
  const sources::Part& part = read.part;
  const bool has_same_columns = read.has_columns == saved.has_columns || !read.has_columns.contains('1');
  // The reads of an unfinished file are found by going back from one that completes it, over those of equal content.
  const bool looks_back = part.completes || (may_be_unfinished(read) &&
                                             (part.digest == saved.part.digest || part.digest == previous.part.digest));
  return tells_the_present(read) && read.extract == saved.extract && part.name == saved.part.name && has_same_columns &&
         !looks_back;
}

// The opening balance of changes is chosen among all of their reads.
bool needs_only_first_and_last(const Read& first, const std::vector<Read>& last) {
  return tells_the_present(first) && tells_the_present(last.back()) && std::ranges::none_of(last, may_be_unfinished);
}

// Of reads that may be there already. With `cause`, only if that has a row.
sql::Statement save_missing(const sql::TableName& table, const std::vector<Read>& reads, const sql::Rel& cause) {
  sql::Rel rows = sql::matching(sql::JoinKind::Anti, rows_of(table, reads),
                                reads_table.rows().filter(is_of_table(table)), {"read"});
  if (cause)
    rows = rows.join(sql::JoinKind::Inner, cause.project({{"found", sql::boolean(true)}}).first(1), col("found"));
  return save_reads({rows.select(sql::names_of(reads_table.columns))});
}

}  // namespace

void load_reads(engine::Engine& engine, const format::Records& records, std::map<std::string, TableState>& states) {
  if (states.empty()) return;
  sql::Exprs whole;
  sql::Exprs batches;
  for (const auto& [name, state] : states) {
    if (state.read_batches.empty()) whole.push_back(sql::text(name));
    for (const Batch batch : state.read_batches) batches.push_back(sql::integer(batch));
  }
  sql::Exprs wanted;
  if (!whole.empty()) wanted.push_back(sql::in_list(col("source_table"), whole));
  if (!batches.empty()) wanted.push_back(sql::in_list(col("batch"), batches));
  for (const engine::Row& row : engine.query(records.rows(reads_table).filter(sql::any_of(wanted))))
    states[*row[0]].reads.push_back(read_in(row));
  for (auto& [name, state] : states) arrange(state.reads, state.latest_reads);
}

std::vector<Read> all_reads(engine::Engine& engine, const sql::TableName& table, const TableState& state,
                            const format::Records& records) {
  std::vector<Read> reads;
  for (const engine::Row& row : engine.query(records.rows(reads_table).filter(is_of_table(table))))
    reads.push_back(read_in(row));
  arrange(reads, state.latest_reads);
  return reads;
}

ReadsToSave file_new_reads(const sql::TableName& table, const TableState& before, TableState& state,
                           bool touched_quarantine) {
  std::vector<Read>& reads = state.reads;
  const auto first_new =
      std::ranges::upper_bound(reads, before.reads.empty() ? 0 : before.reads.back().id, {}, &Read::id);
  const auto first_latest = first_new - std::ssize(state.latest_reads);
  const std::vector<Read> previous(first_latest, first_new);
  const std::vector<Read> added(first_new, reads.end());
  if (added.empty()) {
    state.latest_reads = previous;  // which may have new stamps
    return {};
  }
  ReadsToSave saving;
  const auto is_repeat = [&](const Read& read) { return repeats(read, first_latest[-1], first_new[-1]); };
  if (first_latest == reads.begin() || !std::ranges::all_of(added, is_repeat)) {
    if (!previous.empty()) saving.statements.push_back(save_missing(table, previous, {}));
    saving.rows = rows_of(table, added);
    state.latest_reads.clear();
    state.read_batches.clear();
    if (!needs_only_first_and_last(reads.front(), added)) return saving;
    state.read_batches = {reads.front().batch, reads.back().batch};
    std::erase_if(reads, [&](const Read& read) { return !std::ranges::contains(state.read_batches, read.batch); });
    return saving;
  }
  // Of a read in meta.reads, it is not known whether it listed rows.
  const bool may_have_listed = previous.empty() ? before.quarantined > 0 : previous.front().touched_quarantine;
  if (touched_quarantine || may_have_listed) {
    const sql::Rel listed = rows_listed_by(table, added.front().batch, first_new[-1].batch);
    saving.statements.push_back(save_missing(table, {first_latest, reads.end()}, listed));
  }
  for (Read& read : std::span(first_new, reads.end())) read.touched_quarantine = touched_quarantine;
  state.latest_reads.assign(first_new, reads.end());
  reads.erase(first_latest, first_new);
  return saving;
}

void keep_reads_through(TableState& state, Batch through) {
  std::vector<Read>& reads = state.reads;
  const auto later = std::ranges::find_if(reads, [&](const Read& read) { return read.batch > through; });
  if (later == reads.end()) return;
  const int64_t next_id = later->id;
  reads.erase(later, reads.end());
  state.latest_reads.clear();
  state.read_batches.clear();
  if (reads.empty() || reads.back().batch == through || reads.back().id + 1 == next_id) return;
  // One stands in for those that were forgotten, so that no place is given twice.
  const Read& last = reads.back();
  state.latest_reads = {{.id = next_id - 1,
                         .batch = through,
                         .extract = last.extract,
                         .part = {.name = last.part.name},
                         .seen = last.seen}};
  if (extraction_of(last.extract).traits.is_one_copy) state.read_by.clear();
  reads.push_back(state.latest_reads.front());
}

sql::Statement save_reads(const std::vector<sql::Rel>& rows) {
  return sql::Insert{reads_table.name, sql::union_all(rows)};
}

sql::Statements save_changed_reads(const sql::TableName& table, std::span<const Read> reads) {
  if (reads.empty()) return {};
  sql::Exprs ids;
  for (const Read& read : reads) ids.push_back(sql::integer(read.id));
  return {sql::Delete{reads_table.name, sql::all_of({is_of_table(table), sql::in_list(col("read"), ids)})},
          save_reads({rows_of(table, reads)})};
}

sql::Statement copy_reads(const sql::TableName& table, const format::Records& original, Batch through) {
  const sql::Expr is_wanted = sql::all_of({is_of_table(table), sql::infix(col("batch"), "<=", sql::integer(through))});
  return sql::Insert{reads_table.name, original.rows(reads_table).filter(is_wanted)};
}

sql::Statement forget_reads(const sql::TableName& table) {
  return sql::Delete{reads_table.name, is_of_table(table)};
}

sql::Rel read_names() {
  const sql::Expr next = sql::over(sql::call("lead", {col("read")}), {col("source_table")}, {{col("read")}});
  return sql::scan(reads_table.name, {"source_table", "read", "part"})
      .window({{"next_read", next}})
      .with({{"next_read", sql::coalesce({col("next_read"), bigint(std::numeric_limits<int64_t>::max())})}});
}

sql::Rel read_times(const sql::TableName& table, const TableState& state) {
  const Names columns{"read", "batch", "seen_at"};
  const sql::Rel saved = reads_table.rows().filter(is_of_table(table)).select(columns);
  return state.latest_reads.empty() ? saved
                                    : sql::union_all({saved, rows_of(table, state.latest_reads).select(columns)});
}

}  // namespace granary::history
