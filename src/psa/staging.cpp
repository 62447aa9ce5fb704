#include "psa/staging.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace granary::psa {
namespace {

using sources::Value;

std::string slot_name(size_t slot) {
  return fmt("c{}", slot);
}

void append(engine::Appender& appender, const Value* value) {
  if (value == nullptr) {
    appender.add_null();
  } else {
    appender.add_text(value->text);
  }
}

}  // namespace

const StagedColumn* Staged::column(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &StagedColumn::name);
  return found == columns.end() ? nullptr : &*found;
}

Staging::Staging(Job& job, std::optional<int64_t> most_rows)
    : job_(job), most_rows_(most_rows), decimal_(job.settings.table.file.decimal) {}

void Staging::start_part(Read read, int64_t known_lines) {
  staged_.parts.push_back({.read = std::move(read), .known_lines = known_lines});
  for (std::vector<Origin>& origins : origins_) origins.clear();
  twins_.clear();
  omitted_.clear();
  rows_before_part_ = rows_;
  malformed_in_part_ = 0;
}

void Staging::begin(const sources::Part& part, int64_t known_lines) {
  const int64_t earlier = job_.before.reads.empty() ? 0 : job_.before.reads.back().id;
  start_part({.id = earlier + std::ssize(staged_.parts) + 1,
              .batch = job_.batch,
              .extract = job_.settings.table.extract,
              .part = part,
              .seen = part.date.value_or(job_.seen)},
             known_lines);
}

void Staging::resume(const Read& read) {
  resumed_ = true;
  start_part(read, 0);
}

void Staging::end(const sources::Part& part) {
  staged_.parts.back().read.part = part;
  const bool is_all_malformed = malformed_in_part_ > 1 && malformed_in_part_ == rows_ - rows_before_part_;
  if (!is_all_malformed || job_.settings.source.type != project::SourceType::Files) return;
  if (std::exchange(has_warned_of_layout_, true)) return;
  job_.bench.warn(
      fmt("no row of {} divides into its columns; see `granary quarantine`, and check the table's `format`, "
          "`delimiter`, `skip` and `header`",
          part.name));
}

void Staging::check_width(size_t columns) const {
  if (columns <= sources::most_columns) return;
  throw failed(fmt("{} brings more than {} columns", staged_.parts.back().read.part.name, sources::most_columns));
}

void Staging::add_column(const sources::SourceColumn& column) {
  StagedPart& part = staged_.parts.back();
  part.source_names.emplace_back(trim(column.name));
  check_width(part.source_names.size());
  if (job_.settings.excludes(column.name)) return;
  if (resumed_) {
    route(column.name, 0, column);
    return;
  }
  const std::string wanted = folded(column.name);
  bool declared = false;
  for (const project::ColumnSetting& setting : job_.settings.table.columns) {
    const Names names = job_.settings.source_names(setting.name.value);
    const auto found = std::ranges::find(names, wanted, folded);
    if (found == names.end()) continue;
    route(setting.name.value, static_cast<size_t>(found - names.begin()), column);
    declared = true;
  }
  if (declared) return;
  if (is_reserved(wanted)) {
    throw failed(fmt("{} has a column '{}', a name that Granary keeps for itself", part.read.part.name, column.name),
                 fmt("rename it with `columns: {{new_name: {{from: {}}}}}`, or `exclude` it", column.name));
  }
  route(part.source_names.back(), 0, column);
}

void Staging::route(const std::string& target, size_t preference, const sources::SourceColumn& column) {
  const auto [entry, is_new] = slots_.try_emplace(folded(target), staged_.columns.size());
  if (is_new) {
    check_width(slots_.size());
    // A column keeps the spelling that it first had.
    const std::vector<StoredColumn>& known = job_.state.columns;
    const auto found = std::ranges::find(known, entry->first, [](const auto& each) { return folded(each.name); });
    staged_.columns.push_back({.name = found == known.end() ? target : found->name, .unnamed = column.unnamed});
    origins_.emplace_back();
  }
  StagedColumn& staged = staged_.columns[entry->second];
  if (!column.type.empty() && !contains(staged.source_types, column.type)) staged.source_types.push_back(column.type);
  StagedPart& part = staged_.parts.back();
  std::vector<Origin>& origins = origins_[entry->second];
  if (origins.empty()) part.columns.push_back(staged.name);
  for (const Origin& other : origins) {
    if (other.preference == preference) twins_.emplace_back(other.index, part.source_names.size() - 1);
  }
  origins.insert(std::ranges::upper_bound(origins, preference, {}, &Origin::preference),
                 {part.source_names.size() - 1, preference});
}

void Staging::omitted(size_t column) {
  if (!omitted_.insert(column).second) return;
  for (size_t slot = 0; slot < origins_.size(); ++slot) {
    if (origins_[slot].size() == 1 && origins_[slot][0].index == column) staged_.columns[slot].omitted = true;
  }
}

const Value* Staging::value_for(size_t slot, std::span<const Value> values) const {
  for (const Origin& origin : origins_[slot]) {
    if (origin.index < values.size() && values[origin.index].kind != Value::Kind::Null) return &values[origin.index];
    if (omitted_.empty() && twins_.empty()) break;
  }
  return nullptr;
}

void Staging::fit_table() {
  if (table_ && table_width_ >= origins_.size()) return;
  if (appender_) appender_->flush();
  appender_.reset();
  if (!table_) {
    sql::Columns columns{{place_column, "BIGINT"}, {malformed_column, "VARCHAR"}, {malformed_row_column, "VARCHAR"}};
    for (; table_width_ < origins_.size(); ++table_width_) columns.push_back({slot_name(table_width_), "VARCHAR"});
    table_ = job_.bench.stash("staging", sql::no_rows(columns)).rows->table;
  }
  for (; table_width_ < origins_.size(); ++table_width_) {
    job_.session.execute(sql::AddColumn{*table_, {slot_name(table_width_), "VARCHAR"}});
  }
  appender_ = job_.session.appender(*table_);
}

// Null for a row that is not wanted.
engine::Appender* Staging::start_row(int64_t line) {
  const StagedPart& part = staged_.parts.back();
  if (line >= lines_in_a_read) {
    throw failed(fmt("{} has more than {} rows", part.read.part.name, lines_in_a_read - 1), "split it");
  }
  // Rows with no key are told apart by counting their equals, so all are needed.
  if (line <= part.known_lines && !job_.settings.table.key.empty()) return nullptr;
  fit_table();
  ++rows_;
  if (line <= part.known_lines) ++staged_.known_rows;
  appender_->add<int64_t>(place_of(part.read.id, line));
  return appender_.get();
}

void Staging::add_row(int64_t line, std::span<const Value> values) {
  for (const auto& [first, second] : twins_) {
    if (values[first].kind == Value::Kind::Null || values[second].kind == Value::Kind::Null) continue;
    const Names& names = staged_.parts.back().source_names;
    add_malformed(line, fmt("'{}' and '{}' are one name, and the row has both", names[first], names[second]), values,
                  {});
    return;
  }
  engine::Appender* appender = start_row(line);
  if (appender == nullptr) return;
  appender->add_null();
  appender->add_null();
  for (size_t slot = 0; slot < origins_.size(); ++slot) {
    const Value* value = value_for(slot, values);
    if (value != nullptr) staged_.columns[slot].values.observe(*value, decimal_);
    append(*appender, value);
  }
  appender->end_row();
}

// In a row that is split wrongly, only the key's fields at its very start are sure to be where they belong.
size_t Staging::readable_fields() const {
  std::vector<size_t> indexes;
  for (const std::string& name : job_.state.identity.key) {
    const auto slot = slots_.find(folded(name));
    if (slot != slots_.end() && !origins_[slot->second].empty()) indexes.push_back(origins_[slot->second][0].index);
  }
  size_t count = 0;
  while (std::ranges::contains(indexes, count)) ++count;
  return count;
}

void Staging::add_malformed(int64_t line, const std::string& reason, std::span<const Value> fields,
                            std::string_view text) {
  engine::Appender* appender = start_row(line);
  if (appender == nullptr) return;
  ++malformed_in_part_;
  const std::span<const Value> key = fields.first(std::min(fields.size(), readable_fields()));
  const Names& names = staged_.parts.back().source_names;
  const bool has_secrets = !job_.settings.table.exclude.empty();
  nlohmann::ordered_json row = nlohmann::ordered_json::object();
  if (fields.empty() && !has_secrets) row["text"] = text;
  // An excluded value could be in any field but those.
  for (size_t i = 0; i < (has_secrets ? key : fields).size(); ++i) {
    auto& member = row[i < names.size() ? names[i] : fmt("column_{}", i + 1)];
    if (fields[i].kind != Value::Kind::Null) member = fields[i].text;
  }
  appender->add_text(reason);
  appender->add_text(row.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
  for (size_t slot = 0; slot < origins_.size(); ++slot) append(*appender, value_for(slot, key));
  appender->end_row();
}

void Staging::add_piece(std::span<const sources::SourceColumn> columns, const sql::Rel& rows, const sql::Expr& read,
                        const Names& also) {
  for (const sources::SourceColumn& column : columns) add_column(column);
  Piece& piece = staged_.pieces.emplace_back();
  if (!also.empty()) piece.logged.resize(columns.size());
  sql::Fields fields = sql::fields_of(also);
  fields.push_back(
      {place_column, sql::infix(sql::infix(read, "*", bigint(lines_in_a_read)), "+", sql::col(sources::line_column))});
  for (size_t slot = 0; slot < origins_.size(); ++slot) {
    if (origins_[slot].empty()) continue;
    const sources::SourceColumn& origin = columns[origins_[slot][0].index];
    StagedColumn& staged = staged_.columns[slot];
    staged.is_typed = staged.is_typed || !origin.samples;
    if (origin.samples) piece.spelled.push_back(staged.name);
    for (const std::string& sample : origin.samples.value_or(Names{})) {
      staged.values.observe({Value::Kind::Spelled, sample}, {});
    }
    if (!also.empty()) piece.logged[origins_[slot][0].index] = staged.name;
    piece.columns.push_back({staged.name, origin.samples ? "VARCHAR" : origin.type});
    fields.push_back({staged.name, sql::col(origin.name)});
  }
  piece.rows = rows.project(std::move(fields));
}

void Staging::add_table(const sources::Part& part, std::span<const sources::SourceColumn> columns,
                        const sql::Rel& rows) {
  begin(part, 0);
  add_piece(columns, rows, bigint(staged_.parts.back().read.id));
}

void Staging::add_changes(const sources::Part& part, std::span<const sources::SourceColumn> columns,
                          const sql::Rel& rows, std::vector<sources::Truncation> truncations) {
  begin(part, 0);
  add_piece(columns, rows, bigint(staged_.parts.back().read.id), sources::change_columns);
  staged_.truncations = std::move(truncations);
}

void Staging::add_scan(std::span<const sources::Part> parts, const sql::Columns& columns, const sql::Rel& rows) {
  const size_t first = staged_.parts.size();
  begin(parts.front(), 0);
  std::vector<sources::SourceColumn> typed;
  for (const sql::Column& column : columns) typed.push_back({column.name, column.type});
  add_piece(typed, rows, sql::infix(sql::col(sources::part_column), "+", bigint(staged_.parts[first].read.id)));
  for (const sources::Part& part : parts.subspan(1)) {
    begin(part, 0);
    staged_.parts.back().columns = staged_.parts[first].columns;
    staged_.parts.back().source_names = staged_.parts[first].source_names;
  }
}

Staged Staging::finish() {
  if (table_ || staged_.pieces.empty()) {
    fit_table();
    appender_->flush();
    Piece piece{.is_text = true};
    Names stored{place_column, malformed_column, malformed_row_column};
    Names names = stored;
    for (size_t slot = 0; slot < staged_.columns.size(); ++slot) {
      piece.columns.push_back({staged_.columns[slot].name, "VARCHAR"});
      stored.push_back(slot_name(slot));
      names.push_back(staged_.columns[slot].name);
    }
    piece.spelled = sql::names_of(piece.columns);
    piece.rows = sql::scan(*table_, stored).renamed(names);
    staged_.pieces.push_back(std::move(piece));
  }
  appender_.reset();
  return std::move(staged_);
}

}  // namespace granary::psa
