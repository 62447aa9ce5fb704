#include "sources/files/folder_columns.hpp"

#include <algorithm>
#include <ranges>

#include "base/encoding.hpp"
#include "base/number.hpp"
#include "clients/http/url.hpp"
#include "sources/files/named_date.hpp"

namespace granary::sources {
namespace {

const std::string unread_key = "unread folders";  // their folded names, one a line

std::string decoded(std::string_view text) {
  std::string plain = percent_decoded(text);
  return is_utf8(plain) ? plain : std::string(text);
}

auto is_named(std::string_view name) {
  return [wanted = folded(name)](const auto& other) { return folded(other.name) == wanted; };
}

std::vector<Value> folders_in(std::string_view path) {
  std::vector<Value> folders;
  if (!path.contains('=')) return folders;
  for (const auto step : std::views::split(path.substr(0, path.rfind('/') + 1), '/')) {
    const std::string_view folder(step);
    const size_t sign = folder.find('=');
    if (sign == std::string_view::npos || trim(folder.substr(0, sign)).empty() || !is_utf8(folder)) continue;
    Value value{Value::Kind::Spelled, decoded(folder.substr(sign + 1)), decoded(folder.substr(0, sign))};
    if (value.text.empty() || value.text == "__HIVE_DEFAULT_PARTITION__") value = {.name = value.name};
    std::erase_if(folders, is_named(value.name));
    folders.push_back(std::move(value));
  }
  return folders;
}

bool is_declared(const project::SourceTable& table, std::string_view name) {
  const auto is_it = [wanted = folded(name)](const Text& other) { return folded(other.value) == wanted; };
  return std::ranges::any_of(table.key, is_it) || std::ranges::any_of(table.exclude, is_it) ||
         std::ranges::any_of(table.columns, [&](const project::ColumnSetting& column) {
           return is_it(column.name) || std::ranges::any_of(column.from, is_it);
         });
}

// Only one that spells the value again as it was.
sql::Type type_of(const std::string& text) {
  if (const auto number = parse_number<int64_t>(text); number && std::to_string(*number) == text) return "BIGINT";
  if (text == "true" || text == "false") return "BOOLEAN";
  const std::optional<Instant> time = parse_instant(text);
  return time && text.size() == std::string_view("2024-03-01").size() && to_text(*time).starts_with(text) ? "DATE"
                                                                                                          : "VARCHAR";
}

}  // namespace

// Files that were collected without their folders' columns stay so, or every row would get a version that nothing at
// the source has caused.
FolderColumns::FolderColumns(const Request& request) : table_(request.table), memory_(request.memory) {
  if (const auto names = memory_.find(unread_key); names != memory_.end()) {
    for (const auto name : std::views::split(names->second, '\n')) unread_.emplace(name.begin(), name.end());
    return;
  }
  for (const auto& [name, part] : request.known) {
    for (const Value& folder : folders_in(part.name)) unread_.insert(folded(folder.name));
  }
  if (!unread_.empty()) settle();
}

void FolderColumns::settle() const {
  memory_[unread_key] = join({unread_.begin(), unread_.end()}, "\n");
}

bool FolderColumns::is_wanted(const Value& folder) const {
  if (is_declared(table_, folder.name)) return true;
  // As a column, a copy's date would make each of its rows differ from the copy before.
  const bool dates_the_copy =
      table_.extract == project::Extract::Snapshots &&
      (date_in_name(folder.text) || contains({"year", "month", "day", "hour", "minute"}, folded(folder.name)));
  return !dates_the_copy && !unread_.contains(folded(folder.name));
}

std::vector<Value> FolderColumns::of(const Part& file) const {
  std::vector<Value> folders = folders_in(file.name);
  std::erase_if(folders, [&](const Value& folder) { return !is_wanted(folder); });
  return folders;
}

void FolderColumns::add_scan(Sink& sink, std::span<const Part> files, sql::Columns columns,
                             const sql::Rel& rows) const {
  const auto is_in_file = [&](const Value& folder) { return std::ranges::any_of(columns, is_named(folder.name)); };
  std::vector<std::vector<Value>> folders;
  for (const Part& file : files) std::erase_if(folders.emplace_back(of(file)), is_in_file);
  if (folders[0].empty()) {
    sink.add_scan(files, columns, rows);
    return;
  }
  const std::string index = "_scan.file";
  Names names{index};
  std::vector<sql::Exprs> values;
  for (size_t file = 0; file < files.size(); ++file) values.push_back({sql::integer(static_cast<int64_t>(file))});
  for (size_t i = 0; i < folders[0].size(); ++i) {
    std::set<std::string> types;
    for (const std::vector<Value>& each : folders) {
      if (each[i].kind != Value::Kind::Null) types.insert(type_of(each[i].text).name());
    }
    const sql::Type type = types.size() == 1 ? *types.begin() : "VARCHAR";
    for (size_t file = 0; file < files.size(); ++file) {
      const Value& value = folders[file][i];
      values[file].push_back(value.kind == Value::Kind::Null ? sql::null(type)
                                                             : sql::cast(sql::text(value.text), type));
    }
    names.push_back(folders[0][i].name);
    columns.push_back({names.back(), types.empty() ? "\"NULL\"" : type});
  }
  const sql::Expr is_its_file = sql::eq(sql::col(part_column), sql::col(index));
  sink.add_scan(files, columns, rows.join(sql::JoinKind::Inner, sql::values(names, std::move(values)), is_its_file));
}

void FolderSink::add_column(const SourceColumn& column) {
  const auto twin = std::ranges::find_if(folders_, is_named(column.name));
  if (twin != folders_.end() && first_folder_) {  // JSON may bring a column at any row
    places_.push_back(*first_folder_ + static_cast<size_t>(twin - folders_.begin()));
    return;
  }
  if (twin != folders_.end()) folders_.erase(twin);
  places_.push_back(width_++);
  sink_.add_column(column);
}

void FolderSink::add_folder_columns() {
  if (first_folder_) return;
  first_folder_ = width_;
  width_ += folders_.size();
  for (const Value& folder : folders_) sink_.add_column({folder.name});
}

std::span<const Value> FolderSink::with_folders(std::span<const Value> values) {
  add_folder_columns();
  row_.assign(width_, {});
  std::ranges::copy(folders_, row_.begin() + static_cast<int64_t>(first_folder_.value_or(0)));
  for (size_t i = 0; i < values.size(); ++i) {
    if (i >= places_.size()) {
      row_.push_back(values[i]);
    } else if (values[i].kind != Value::Kind::Null) {
      row_[places_[i]] = values[i];
    }
  }
  return row_;
}

void FolderSink::add_row(int64_t line, std::span<const Value> values) {
  sink_.add_row(line, with_folders(values));
}

void FolderSink::omitted(size_t column) {
  sink_.omitted(places_.at(column));
}

void FolderSink::add_malformed(int64_t line, const std::string& reason, std::span<const Value> fields,
                               std::string_view text) {
  sink_.add_malformed(line, reason, fields.empty() ? fields : with_folders(fields), text);
}

void FolderSink::end(const Part& part) {
  if (width_ > 0) add_folder_columns();
  sink_.end(part);
}

}  // namespace granary::sources
