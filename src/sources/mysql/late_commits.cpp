#include "sources/mysql/late_commits.hpp"

#include <algorithm>

#include "sources/narrowing.hpp"

namespace granary::sources::mysql {
namespace {

using Form = Column::Form;
using Kind = Comparison::Kind;

constexpr int64_t rows_in_a_pass = 8'000'000;  // of which 12 bytes each are held in memory

// These names are stored in warehouses.
const std::string late_column = "late column";
const std::string late_value = "late value";

std::optional<Kind> kind_of(const Column& column) {
  if (column.form == Form::Text) return Kind::Text;
  if (column.form == Form::LocalTime || column.form == Form::UtcTime) return Kind::Time;
  const bool is_number = column.form == Form::Number || column.form == Form::Padded || column.form == Form::WideDecimal;
  return is_number ? std::optional(Kind::Number) : std::nullopt;
}

// A first read has no bound to name it. It is then the longest name that the setting holds.
const Column* mark_of(const Request& request, const std::vector<Column>& columns) {
  const project::SourceTable& table = request.table;
  const std::string setting =
      folded(table.watermark ? table.watermark->value : table.changed_at.value_or(Text()).value);
  const Column* mark = nullptr;
  size_t longest = 0;
  for (const Column& column : columns) {
    Names names{column.source.name};
    for (const project::ColumnSetting& each : table.columns) {
      if (find_name(values_of(each.from), names[0])) names.push_back(each.name.value);
    }
    for (const std::string& name : names) {
      const bool is_named = request.bound ? std::ranges::contains(request.bound->column, folded(name), folded)
                                          : setting.contains(folded(name));
      if (!is_named || name.size() <= longest) continue;
      mark = &column;
      longest = name.size();
    }
  }
  return mark != nullptr && kind_of(*mark) ? mark : nullptr;
}

std::optional<std::string> compared(const Column& column, const std::string& op, const std::string& value) {
  return kind_of(column).and_then([&](Kind kind) { return column.condition({{}, kind, value, value, op}); });
}

std::string checksum_of(const Names& columns) {
  Names parts{"','", "''"};
  for (const std::string& name : columns) parts.push_back(fmt("IFNULL(CRC32({}), '')", quote_name(name)));
  return fmt("CRC32(CONCAT_WS({}))", join(parts));
}

}  // namespace

std::optional<std::string> LateCommits::condition(const Memory& memory, const std::vector<Column>& columns) {
  if (!memory.contains(late_column)) return std::nullopt;
  const auto found =
      std::ranges::find(columns, memory.at(late_column), [](const Column& each) { return each.source.name; });
  return found == columns.end() ? std::nullopt : compared(*found, ">=", memory.at(late_value));
}

// An update may leave a coarse stamp as it was. Such updates count only where stamps are recent, or else a table whose
// old rows are updated all the time would be read from its start for ever.
LateCommits::LateCommits(const Request& request, const std::vector<Column>& columns, const Names& key, bool is_table)
    : memory_(request.memory), mark_(mark_of(request, columns)), checksum_(checksum_of(key)) {
  if (mark_ == nullptr || !is_table || !request.bound) return;
  Names recent{mark_->condition(*request.bound).value_or("FALSE")};
  if (memory_.contains(late_column) && memory_.at(late_column) == mark_->source.name)
    recent.push_back(compared(*mark_, "=", memory_.at(late_value)).value_or("FALSE"));
  Names wanted;
  for (const Column& column : columns) {
    if (is_wanted(request, column.source.name)) wanted.push_back(column.source.name);
  }
  checksum_ = fmt("IF({}, {}, {})", join(recent, " OR "), checksum_of(wanted), checksum_);
}

void LateCommits::remember(Connection& snapshot, Connection& uncommitted, const std::string& range, int64_t count,
                           const std::string& subject) const {
  memory_.erase(late_column);
  memory_.erase(late_value);
  if (mark_ == nullptr) return;
  const Kind kind = *kind_of(*mark_);
  const auto is_lower = [&](const std::string& a, const std::string& b) {
    return kind == Kind::Number ? std::strtold(a.c_str(), nullptr) < std::strtold(b.c_str(), nullptr) : a < b;
  };
  const auto hash = [](Connection::Row row) {
    return std::hash<std::string>{}(fmt("{} {}", row[0].value_or(""), row[1].value_or("")));
  };
  std::optional<std::string> lowest;
  const int64_t passes = (count / rows_in_a_pass) + 1;
  for (int64_t pass = 0; pass < passes; ++pass) {
    const std::string select =
        fmt("SELECT * FROM (SELECT {} AS m, {} AS c FROM {}) r WHERE CRC32(CONCAT(m, c)) % {} = {}",
            mark_->expression(), checksum_, range, passes, pass);
    std::vector<size_t> seen;
    snapshot.stream(select, subject, [&](Connection::Row row) {
      seen.push_back(hash(row));
      return true;
    });
    snapshot.release_locks();
    std::ranges::sort(seen);
    std::vector<uint32_t> matched(seen.size());  // at the first of equal hashes
    uncommitted.stream(select, subject, [&](Connection::Row row) {
      const auto equals = std::ranges::equal_range(seen, hash(row));
      if (!equals.empty() && matched[static_cast<size_t>(equals.begin() - seen.begin())]++ < equals.size()) return true;
      Value value;
      const bool is_usable = mark_->spell(row[0], false, value) && value.kind != Value::Kind::Null;
      if (is_usable && (!lowest || is_lower(value.text, *lowest))) lowest = value.text;
      return true;
    });
  }
  if (lowest) memory_.insert({{late_column, mark_->source.name}, {late_value, *lowest}});
}

}  // namespace granary::sources::mysql
