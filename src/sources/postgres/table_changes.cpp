#include "sources/postgres/table_changes.hpp"

#include <algorithm>

#include "sources/narrowing.hpp"
#include "sources/postgres/bytes.hpp"

namespace granary::sources::postgres {

TableChanges::TableChanges(engine::Database& session, const project::SourceTable& table, Relation relation,
                           const Names& key, Charset* charset)
    : session_(session), relation_(std::move(relation)), has_key_(!key.empty()), charset_(charset) {
  Memory none;
  for (const std::string& name : relation_.column_names()) {
    is_wanted_.push_back(is_wanted({table, none}, name));
    is_key_.push_back(contains(key, name));
    Names& aliases = aliases_.emplace_back(Names{name});
    for (const project::ColumnSetting& setting : table.columns) {
      const Names names = concat(values_of(setting.from), {setting.name.value});
      if (find_name(names, name)) aliases = concat(aliases, names);
    }
  }
}

void TableChanges::watch_for_shared_keys() {
  const Names names = relation_.column_names();
  Names key;
  for (size_t i = 0; i < names.size(); ++i) {
    if (is_key_[i]) key.push_back(names[i]);
  }
  if (has_key_) shared_keys_.emplace(session_, relation_.name, key);
}

void TableChanges::describe(uint32_t id, const std::vector<Field>& fields) {
  Layout& layout = layouts_[id] = {fields};
  if (charset_ == nullptr) return;
  for (Field& field : layout.fields) charset_->convert(std::string(field.name), field.name);
}

void TableChanges::give_up(const std::string& doubt) {
  doubt_ = doubt;
  is_usable_ = false;
}

// The changes still hold across a column that came, went, widened or was renamed as `from` says. Under any other new
// name or type they would make false versions.
void TableChanges::match_fields(Layout& layout) {
  const Names names = relation_.column_names();
  const bool one_went = std::ranges::any_of(layout.fields, [&](const Field& field) {
    return std::ranges::none_of(aliases_, [&](const Names& aliases) { return contains(aliases, field.name); });
  });
  const std::string altered = "its columns have changed";
  for (size_t i = 0; i < names.size(); ++i) {
    const Column& column = relation_.columns[i];
    auto found = std::ranges::find(layout.fields, names[i], &Field::name);
    if (found == layout.fields.end()) found = std::ranges::find_first_of(layout.fields, aliases_[i], {}, &Field::name);
    layout.cells.push_back(found == layout.fields.end() ? std::nullopt
                                                        : std::optional<size_t>(found - layout.fields.begin()));
    if (!is_wanted_[i]) continue;
    if (found != layout.fields.end()) {
      if (!widens_to(found->type, column)) give_up(altered);
    } else if (column.is_generated) {
      give_up(fmt("the log lacks its generated column '{}'; `exclude` that, and work it out in a model", names[i]));
    } else if (one_went || is_key_[i] || !has_key_) {
      give_up(altered);
    } else {
      doubt_ = altered;
    }
  }
}

void TableChanges::add(const Message& change, const Commit& commit) {
  Layout& layout = layouts_[change.table];
  if (layout.cells.empty()) match_fields(layout);
  if (!is_usable_) return;
  for (const Tuple* tuple : {&change.before, &change.after}) {
    if (!tuple->empty() && tuple->size() != layout.fields.size()) refuse_message();
  }
  if (change.after.empty()) {
    add_row(Change::Delete, -1, layout, change.before, commit);
    return;
  }
  if (change.before.empty()) {
    add_row(Change::Row, change.is_insert ? 1 : 0, layout, change.after, commit);
    return;
  }
  filled_ = change.after;
  for (size_t i = 0; i < filled_.size(); ++i) {
    if (filled_[i].kind == 'u' && change.before[i].kind == 't') filled_[i] = change.before[i];
  }
  bool moves = !has_key_;
  for (size_t i = 0; i < layout.cells.size(); ++i)
    moves = moves || (is_key_[i] && filled_[*layout.cells[i]] != change.before[*layout.cells[i]]);
  if (moves) add_row(Change::Delete, -1, layout, change.before, commit);
  add_row(moves ? Change::Moved : Change::Row, moves ? 1 : 0, layout, filled_, commit);
}

void TableChanges::add_row(Change change, int gain, const Layout& layout, const Tuple& tuple, const Commit& commit) {
  StagingTable& rows = staging();
  engine::Appender& appender = rows.appender();
  unchanged_.clear();
  for (size_t i = 0; i < layout.cells.size(); ++i) {
    Cell cell = is_wanted_[i] && layout.cells[i] ? tuple.at(*layout.cells[i]) : Cell();
    has_unchanged_values_ = has_unchanged_values_ || cell.kind == 'u';
    if (change == Change::Delete && has_key_ && !is_key_[i]) cell.kind = 'u';
    if (cell.kind == 'u') {
      unchanged_.resize(layout.cells.size(), '0');
      unchanged_[i] = '1';
    }
    if (cell.kind == 't') {
      rows.add_text(i, cell.text);
    } else {
      appender.add_null();
    }
  }
  appender.add(++lines_);
  appender.add(change);
  appender.add(commit.lsn);
  appender.add(commit.time + epoch_microseconds);
  appender.add<int64_t>(std::ssize(truncations_));
  if (unchanged_.empty()) {
    appender.add_null();
  } else {
    appender.add_text(unchanged_);
  }
  rows.end_row();
  if (shared_keys_) note_key(gain, layout, tuple);
}

// A row whose key can't be read goes to the quarantine, and deletes nothing.
void TableChanges::note_key(int gain, const Layout& layout, const Tuple& tuple) {
  Names key;
  for (size_t i = 0; i < layout.cells.size(); ++i) {
    if (!is_key_[i]) continue;
    if (!layout.cells[i]) return;
    const Cell& cell = tuple.at(*layout.cells[i]);
    std::string& text = key.emplace_back(cell.text);
    if (cell.kind != 't' || (charset_ != nullptr && !charset_->convert(cell.text, text))) return;
  }
  shared_keys_->note(lines_, key, gain);
}

void TableChanges::leave_out_shared_keys(const LazyConnection& server) {
  if (!shared_keys_ || empty()) return;
  left_out_ = shared_keys_->doubtful_lines(server, truncations_.empty() ? 0 : truncations_.back().line);
  if (!left_out_) return;
  doubt_ = "rows have shared a key, and the log doesn't say which of them remains";
  if (has_unchanged_values_) give_up(doubt_);  // they could be needed from a line that is left out
}

void TableChanges::truncate(const Commit& commit) {
  truncations_.push_back({++lines_, static_cast<int64_t>(commit.lsn),
                          Instant(std::chrono::microseconds(commit.time + epoch_microseconds))});
}

StagingTable& TableChanges::staging() {
  static const sql::Columns extras{{line_column, "BIGINT"},        {change_column, "UTINYINT"},
                                   {transaction_column, "BIGINT"}, {committed_column, "TIMESTAMP"},
                                   {truncations_column, "BIGINT"}, {unchanged_column, "VARCHAR"}};
  return staging_ ? *staging_ : staging_.emplace(session_, relation_.columns, extras, charset_);
}

void TableChanges::hand_over(const Part& part, Sink& sink) {
  const sql::Rel rows = staging().rows();
  sink.add_changes(part, staging().columns(),
                   left_out_ ? sql::matching(sql::JoinKind::Anti, rows, left_out_, {line_column}) : rows, truncations_);
}

}  // namespace granary::sources::postgres
