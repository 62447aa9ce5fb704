#include "psa/state.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace granary::psa {

// These names are stored in warehouses.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Profile, traits, digits, scale, name, members)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(StoredColumn, name, type, declared, mapped_type, settled, excluded,
                                                has_unfit, optional, vanished, since, spelling, values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Identity, key, changed_at, delete_when, timezone)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TableState, collected, identity, columns, judged_by, read_by,
                                                watermark_column, log_position, log_place, memory, rows, set_aside,
                                                generation, changed_batch, purged_through)

namespace {

using project::Extract;
using sql::col;

const sql::TableName sources_table{"meta", "sources"};
const sql::Columns sources_columns{
    {"source_table", "VARCHAR"},   {"state", "VARCHAR"},     {"error", "VARCHAR"},
    {"collected_at", "TIMESTAMP"}, {"seen_at", "TIMESTAMP"}, {"quarantined", "BIGINT"},
};

const sql::TableName reads_table{"meta", "reads"};
const sql::Columns reads_columns{
    {"source_table", "VARCHAR"}, {"read", "BIGINT"},         {"batch", "BIGINT"},      {"extract", "VARCHAR"},
    {"part", "VARCHAR"},         {"stamp", "VARCHAR"},       {"size", "BIGINT"},       {"digest", "VARCHAR"},
    {"whole_lines", "BIGINT"},   {"copy_date", "TIMESTAMP"}, {"seen_at", "TIMESTAMP"}, {"watermark", "VARCHAR"},
    {"blind", "BOOLEAN"},        {"holds", "BOOLEAN"},
};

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

sql::Rel whole(sql::TableName table, const sql::Columns& columns, const std::string& catalog) {
  table.catalog = catalog;
  return sql::scan(std::move(table), sql::names_of(columns));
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
      .part = {*row[4], *row[5], engine::to_integer(row[6]), *row[7], engine::to_integer(row[8]), instant_in(row[9])},
      .seen = *instant_in(row[10]),
      .watermark = row[11],
      .blind = row[12] == "true",
      .holds = row[13] == "true",
  };
}

// In a state's JSON: the first and the last batch that read it, unless what earlier reads found must be known.
constexpr const char* ends_key = "read_batches";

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

sql::Statements create_state_tables() {
  return {sql::CreateTable{sources_table, sql::no_rows(sources_columns)},
          sql::CreateTable{reads_table, sql::no_rows(reads_columns)}};
}

std::string state_name(const sql::TableName& table) {
  return lower(table.text());
}

std::map<std::string, TableState> load_states(engine::Engine& engine, const std::string& catalog) {
  std::map<std::string, TableState> states;
  sql::Exprs read_whole;
  sql::Exprs ends;
  for (const engine::Row& row : engine.query(whole(sources_table, sources_columns, catalog))) {
    TableState& state = states[*row[0]];
    const auto json = nlohmann::json::parse(*row[1]);
    json.get_to(state);
    for (const Batch batch : json.value(ends_key, std::vector<Batch>())) ends.push_back(sql::integer(batch));
    if (!json.contains(ends_key)) read_whole.push_back(sql::text(*row[0]));
    state.has_row = true;
    state.error = row[2].value_or("");
    state.collected_at = instant_in(row[3]);
    state.seen = instant_in(row[4]);
    state.quarantined = engine::to_integer(row[5]);
  }
  const auto load = [&](const sql::Expr& is_wanted) {
    for (const engine::Row& row : engine.query(whole(reads_table, reads_columns, catalog).filter(is_wanted)))
      states[*row[0]].reads.push_back(read_in(row));
  };
  const sql::Expr is_read_whole =
      read_whole.empty() ? sql::boolean(false) : sql::in_list(col("source_table"), read_whole);
  if (!read_whole.empty()) load(is_read_whole);
  if (!ends.empty()) load(sql::all_of({sql::in_list(col("batch"), ends), sql::negate(is_read_whole)}));
  for (auto& [name, state] : states) sort_by_id(state.reads);
  return states;
}

std::vector<Read> all_reads(engine::Engine& engine, const sql::TableName& table, const std::string& catalog) {
  std::vector<Read> reads;
  for (const engine::Row& row : engine.query(whole(reads_table, reads_columns, catalog).filter(is_table(table))))
    reads.push_back(read_in(row));
  sort_by_id(reads);
  return reads;
}

sql::Statement save_state(const sql::TableName& table, const TableState& state, const sql::Rel& quarantined) {
  nlohmann::json json = state;
  if (!state.reads.empty() && supersedes_earlier_reads(state.reads.back()))
    json[ends_key] = {state.reads.front().batch, state.reads.back().batch};
  sql::Fields fields{
      {"state", sql::text(json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace))},
      {"error", state.error.empty() ? sql::null("VARCHAR") : sql::text(state.error)},
      {"collected_at", instant_or_null(state.collected_at)},
      {"seen_at", instant_or_null(state.seen)},
  };
  if (quarantined) {
    fields.push_back({"quarantined", sql::make({.kind = sql::ExprKind::Scalar, .subquery = quarantined.node()})});
  }
  if (state.has_row) return sql::Update{sources_table, fields, is_table(table)};
  return sql::Insert{sources_table, sql::values({"source_table"}, {{sql::text(state_name(table))}}).with(fields)};
}

sql::Statement save_collect_time(const Names& state_names, Instant clock, Instant seen) {
  sql::Exprs names;
  for (const std::string& name : state_names) names.push_back(sql::text(name));
  return sql::Update{sources_table,
                     {{"collected_at", sql::instant(clock)}, {"seen_at", sql::instant(seen)}, {"error", sql::null()}},
                     sql::in_list(col("source_table"), names)};
}

sql::Statement save_reads(const sql::TableName& table, std::span<const Read> reads) {
  std::vector<sql::Exprs> rows;
  for (const Read& read : reads) {
    const sources::Part& part = read.part;
    rows.push_back({sql::text(state_name(table)), sql::integer(read.id), sql::integer(read.batch),
                    sql::text(extract_names.at(read.extract)), sql::text(part.name), sql::text(part.stamp),
                    sql::integer(part.size), sql::text(part.digest), sql::integer(part.whole_lines),
                    instant_or_null(part.date), sql::instant(read.seen),
                    read.watermark ? sql::text(*read.watermark) : sql::null(), sql::boolean(read.blind),
                    sql::boolean(read.holds)});
  }
  return sql::Insert{reads_table, sql::values(sql::names_of(reads_columns), std::move(rows))};
}

sql::Statements save_changed_reads(const sql::TableName& table, std::span<const Read> reads) {
  if (reads.empty()) return {};
  sql::Exprs ids;
  for (const Read& read : reads) ids.push_back(sql::integer(read.id));
  return {sql::Delete{reads_table, sql::all_of({is_table(table), sql::in_list(col("read"), ids)})},
          save_reads(table, reads)};
}

sql::Statement copy_reads(const sql::TableName& table, const std::string& catalog, Batch through) {
  const sql::Expr is_wanted = sql::all_of({is_table(table), sql::infix(col("batch"), "<=", sql::integer(through))});
  return sql::Insert{reads_table, whole(reads_table, reads_columns, catalog).filter(is_wanted)};
}

sql::Statement forget_reads(const sql::TableName& table) {
  return sql::Delete{reads_table, is_table(table)};
}

sql::Rel read_names() {
  return sql::scan(reads_table, {"source_table", "read", "part"});
}

}  // namespace granary::psa
