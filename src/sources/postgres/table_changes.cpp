#include "sources/postgres/table_changes.hpp"

#include <algorithm>

#include "sources/narrowing.hpp"
#include "sources/postgres/bytes.hpp"

namespace granary::sources::postgres {

TableChanges::TableChanges(engine::Database& session, compile::Workbench& bench, const project::SourceTable& table,
                           Relation relation, const Names& key)
    : session_(session), bench_(bench), relation_(std::move(relation)), has_key_(!key.empty()) {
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

void TableChanges::describe(const std::vector<Field>& fields) {
  fields_ = fields;
  cells_.clear();
}

void TableChanges::give_up(const std::string& doubt) {
  doubt_ = doubt;
  is_usable_ = false;
}

// The changes still hold across a column that came, went, widened or was renamed as `from` says. Under any other new
// name or type they would make false versions.
void TableChanges::match_fields() {
  const Names names = relation_.column_names();
  const bool one_went = std::ranges::any_of(fields_, [&](const Field& field) {
    return std::ranges::none_of(aliases_, [&](const Names& aliases) { return contains(aliases, field.name); });
  });
  const std::string altered = "its columns have changed";
  for (size_t i = 0; i < names.size(); ++i) {
    const Column& column = relation_.columns[i];
    auto found = std::ranges::find(fields_, names[i], &Field::name);
    if (found == fields_.end()) found = std::ranges::find_first_of(fields_, aliases_[i], {}, &Field::name);
    cells_.push_back(found == fields_.end() ? std::nullopt : std::optional<size_t>(found - fields_.begin()));
    if (!is_wanted_[i]) continue;
    if (found != fields_.end()) {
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
  if (cells_.empty()) match_fields();
  if (!is_usable_) return;
  for (const Tuple* tuple : {&change.before, &change.after}) {
    if (!tuple->empty() && tuple->size() != fields_.size()) refuse_message();
  }
  if (change.before.empty() || change.after.empty()) {
    add_row(change.after.empty() ? Change::Delete : Change::Row, change.after.empty() ? change.before : change.after,
            commit);
    return;
  }
  filled_ = change.after;
  for (size_t i = 0; i < filled_.size(); ++i) {
    if (filled_[i].kind == 'u' && change.before[i].kind == 't') filled_[i] = change.before[i];
  }
  bool moves = !has_key_;
  for (size_t i = 0; i < cells_.size(); ++i)
    moves = moves || (is_key_[i] && filled_[*cells_[i]] != change.before[*cells_[i]]);
  // Rows may then share a key until the commit, and the log doesn't say which is which.
  if (moves && has_key_ && relation_.key_is_deferrable) give_up("a key that is deferrable has changed");
  if (moves) add_row(Change::Delete, change.before, commit);
  add_row(moves ? Change::Moved : Change::Row, filled_, commit);
}

void TableChanges::add_row(Change change, const Tuple& tuple, const Commit& commit) {
  Landing& rows = landing();
  engine::Appender& appender = rows.appender();
  unchanged_.clear();
  for (size_t i = 0; i < cells_.size(); ++i) {
    Cell cell = is_wanted_[i] && cells_[i] ? tuple.at(*cells_[i]) : Cell();
    has_unchanged_values_ = has_unchanged_values_ || cell.kind == 'u';
    if (change == Change::Delete && has_key_ && !is_key_[i]) cell.kind = 'u';
    if (cell.kind == 'u') {
      unchanged_.resize(cells_.size(), '0');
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
  appender.end_row();
}

void TableChanges::truncate(const Commit& commit) {
  truncations_.push_back({++lines_, static_cast<int64_t>(commit.lsn),
                          Instant(std::chrono::microseconds(commit.time + epoch_microseconds))});
}

Landing& TableChanges::landing() {
  static const sql::Columns extras{{line_column, "BIGINT"},        {change_column, "UTINYINT"},
                                   {transaction_column, "BIGINT"}, {committed_column, "TIMESTAMP"},
                                   {truncations_column, "BIGINT"}, {unchanged_column, "VARCHAR"}};
  return landing_ ? *landing_ : landing_.emplace(session_, bench_, relation_.columns, extras);
}

void TableChanges::hand_over(const Part& part, Sink& sink) {
  sink.add_changes(part, landing().columns(), landing().rows(), truncations_);
}

}  // namespace granary::sources::postgres
