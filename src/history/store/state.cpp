#include "history/store/state.hpp"

#include <algorithm>
#include <utility>

#include "format/documents.hpp"

namespace granary::history {
namespace {

using format::reads_table;
using format::sources_table;
using project::Extract;
using sql::col;

const std::map<Extract, std::string> extract_names{
    {Extract::Full, "full"},       {Extract::Watermark, "watermark"}, {Extract::Log, "log"},
    {Extract::Changes, "changes"}, {Extract::Snapshots, "snapshots"},
};

sql::Expr instant_or_null(const std::optional<Instant>& instant) {
  return instant ? sql::instant(*instant) : sql::null("TIMESTAMP");
}

std::optional<Instant> instant_in(const engine::Cell& cell) {
  return cell ? parse_instant(*cell) : std::nullopt;
}

sql::Expr is_table(const sql::TableName& table) {
  return sql::eq(col("source_table"), sql::text(state_name(table)));
}

Read read_in(const engine::Row& row) {
  const auto extract = std::ranges::find(extract_names, *row[3], &decltype(extract_names)::value_type::second);
  return {
      .id = engine::to_integer(row[1]),
      .batch = engine::to_integer(row[2]),
      .extract = extract->first,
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
      .blind = row[12] == "true",
      .holds = row[13] == "true",
  };
}

bool supersedes_earlier_reads(const Read& read) {
  return read.extract == Extract::Log || read.extract == Extract::Watermark ||
         (read.extract == Extract::Full && read.part.stamp.empty());
}

void sort_by_id(std::vector<Read>& reads) {
  if (!std::ranges::is_sorted(reads, {}, &Read::id)) std::ranges::sort(reads, {}, &Read::id);
}

}  // namespace

Names TableState::key() const {
  return identity.key.empty() ? Names{row_id_column} : identity.key;
}

Names TableState::column_names() const {
  Names names;
  for (const StoredColumn& stored : columns) {
    if (!stored.excluded) names.push_back(stored.name);
  }
  return names;
}

const StoredColumn* TableState::column(std::string_view name) const {
  const auto found = std::ranges::find_if(columns, [&](const auto& stored) { return same_name(stored.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

StoredColumn* TableState::column(std::string_view name) {
  const StoredColumn* found = std::as_const(*this).column(name);
  return found == nullptr ? nullptr : &columns[static_cast<size_t>(found - columns.data())];
}

std::string state_name(const sql::TableName& table) {
  return lower(table.text());
}

std::map<std::string, TableState> load_states(engine::Engine& engine, const format::Records& records) {
  std::map<std::string, TableState> states;
  sql::Exprs read_whole;
  sql::Exprs ends;
  for (const engine::Row& row : engine.query(records.rows(sources_table))) {
    TableState& state = states[*row[0]];
    format::read_document(*row[0], *row[1], state);
    for (const Batch batch : state.read_batches) ends.push_back(sql::integer(batch));
    if (state.read_batches.empty()) read_whole.push_back(sql::text(*row[0]));
    state.has_row = true;
    state.error = row[2].value_or("");
    state.collected_at = instant_in(row[3]);
    state.seen = instant_in(row[4]);
    state.quarantined = engine::to_integer(row[5]);
  }
  const auto load = [&](const sql::Expr& is_wanted) {
    for (const engine::Row& row : engine.query(records.rows(reads_table).filter(is_wanted)))
      states[*row[0]].reads.push_back(read_in(row));
  };
  const sql::Expr is_read_whole =
      read_whole.empty() ? sql::boolean(false) : sql::in_list(col("source_table"), read_whole);
  if (!read_whole.empty()) load(is_read_whole);
  if (!ends.empty()) load(sql::all_of({sql::in_list(col("batch"), ends), sql::negate(is_read_whole)}));
  for (auto& [name, state] : states) sort_by_id(state.reads);
  return states;
}

std::vector<Read> all_reads(engine::Engine& engine, const sql::TableName& table, const format::Records& records) {
  std::vector<Read> reads;
  for (const engine::Row& row : engine.query(records.rows(reads_table).filter(is_table(table))))
    reads.push_back(read_in(row));
  sort_by_id(reads);
  return reads;
}

sql::Statement save_state(const sql::TableName& table, TableState& state, const sql::Rel& quarantined) {
  state.read_batches.clear();
  if (!state.reads.empty() && supersedes_earlier_reads(state.reads.back()))
    state.read_batches = {state.reads.front().batch, state.reads.back().batch};
  sql::Fields fields{
      {"state", sql::text(format::to_document(state))},
      {"error", state.error.empty() ? sql::null("VARCHAR") : sql::text(state.error)},
      {"collected_at", instant_or_null(state.collected_at)},
      {"seen_at", instant_or_null(state.seen)},
  };
  if (quarantined) {
    fields.push_back({"quarantined", sql::make({.kind = sql::ExprKind::Scalar, .subquery = quarantined.node()})});
  }
  if (state.has_row) return sql::Update{sources_table.name, fields, is_table(table)};
  return sql::Insert{sources_table.name, sql::values({"source_table"}, {{sql::text(state_name(table))}}).with(fields)};
}

sql::Statement save_collect_time(const Names& state_names, Instant clock, Instant seen) {
  sql::Exprs names;
  for (const std::string& name : state_names) names.push_back(sql::text(name));
  return sql::Update{sources_table.name,
                     {{"collected_at", sql::instant(clock)}, {"seen_at", sql::instant(seen)}, {"error", sql::null()}},
                     sql::in_list(col("source_table"), names)};
}

sql::Statement save_reads(const sql::TableName& table, std::span<const Read> reads) {
  std::vector<sql::Exprs> rows;
  for (const Read& read : reads) {
    const sources::Part& part = read.part;
    rows.push_back({sql::text(state_name(table)),   sql::integer(read.id),
                    sql::integer(read.batch),       sql::text(extract_names.at(read.extract)),
                    sql::text(part.name),           sql::text(part.stamp),
                    sql::integer(part.size),        sql::text(part.digest),
                    sql::integer(part.whole_lines), instant_or_null(part.date),
                    sql::instant(read.seen),        read.watermark ? sql::text(*read.watermark) : sql::null(),
                    sql::boolean(read.blind),       sql::boolean(read.holds),
                    sql::text(part.inode),          sql::text(part.origin),
                    sql::text(part.content),        sql::boolean(part.was_open),
                    sql::boolean(part.rewrites),    sql::boolean(part.completes),
                    sql::text(read.has_columns)});
  }
  return sql::Insert{reads_table.name, reads_table.values(std::move(rows))};
}

sql::Statements save_changed_reads(const sql::TableName& table, std::span<const Read> reads) {
  if (reads.empty()) return {};
  sql::Exprs ids;
  for (const Read& read : reads) ids.push_back(sql::integer(read.id));
  return {sql::Delete{reads_table.name, sql::all_of({is_table(table), sql::in_list(col("read"), ids)})},
          save_reads(table, reads)};
}

sql::Statement copy_reads(const sql::TableName& table, const format::Records& original, Batch through) {
  const sql::Expr is_wanted = sql::all_of({is_table(table), sql::infix(col("batch"), "<=", sql::integer(through))});
  return sql::Insert{reads_table.name, original.rows(reads_table).filter(is_wanted)};
}

sql::Statement forget_reads(const sql::TableName& table) {
  return sql::Delete{reads_table.name, is_table(table)};
}

sql::Rel read_names() {
  return sql::scan(reads_table.name, {"source_table", "read", "part"});
}

sql::Rel read_times(const sql::TableName& table) {
  return reads_table.rows().filter(is_table(table)).select({"read", "batch", "seen_at"});
}

}  // namespace granary::history
