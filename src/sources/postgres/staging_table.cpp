#include "sources/postgres/staging_table.hpp"

#include <array>
#include <charconv>
#include <limits>
#include <utility>

#include "sources/database_rows.hpp"
#include "sources/postgres/bytes.hpp"
#include "sources/postgres/spelling.hpp"

namespace granary::sources::postgres {
namespace {

template <class Number>
Number parsed(std::string_view text) {
  Number value = 0;
  if (std::from_chars(text.begin(), text.end(), value).ptr != text.end()) refuse_message();
  return value;
}

// From PostgreSQL's epoch and infinities to DuckDB's.
template <class Integer>
Integer shifted(Integer value, Integer epoch) {
  constexpr Integer infinity = std::numeric_limits<Integer>::max();
  if (value >= infinity - epoch) return infinity;
  return value < -infinity ? -infinity : value + epoch;
}

sql::Columns staged_columns(const std::vector<Column>& columns, const sql::Columns& extras) {
  sql::Columns all;
  for (const Column& column : columns) all.push_back({column.field.name, staged_type(column)});
  all.insert(all.end(), extras.begin(), extras.end());
  all.push_back({unreadable_column, "VARCHAR"});
  return all;
}

}  // namespace

StagingTable::StagingTable(engine::Database& session, std::vector<Column> columns, const sql::Columns& extras,
                           Charset* charset)
    : columns_(std::move(columns)),
      extents_(columns_.size()),
      writer_(session, "staged", staged_columns(columns_, extras)),
      charset_(charset) {}

void StagingTable::add_binary(size_t column, std::string_view bytes) {
  Bytes value(bytes);
  switch (columns_[column].form) {
    case Form::Boolean:
      writer_.add(value.letter() != 0);
      return;
    case Form::Int2:
      writer_.add(value.number<int16_t>());
      return;
    case Form::Int4:
    case Form::Float4:
      writer_.add(value.number<int32_t>());
      return;
    case Form::Int8:
    case Form::Float8:
      writer_.add(value.number<int64_t>());
      return;
    case Form::Numeric:
      spell_numeric(bytes, buffer_);
      add_numeral(column, buffer_);
      return;
    case Form::Date:
      writer_.add(shifted(value.number<int32_t>(), epoch_days));
      return;
    case Form::Timestamp: {
      const auto time = value.number<int64_t>();
      add_timestamp(column, shifted(time, epoch_microseconds), time == std::numeric_limits<int64_t>::max());
      return;
    }
    case Form::Uuid:
      add_uuid(bytes);
      return;
    case Form::Bytea:
      writer_.add_text(bytes);
      return;
    case Form::Text:
      writer_.add_text(in_utf8(column, bytes));
      return;
    default:
      add_text(column, bytes);
  }
}

void StagingTable::add_text(size_t column, std::string_view text) {
  switch (const Form form = columns_[column].form) {
    case Form::Boolean:
      writer_.add(text == "t");
      return;
    case Form::Int2:
      writer_.add(parsed<int16_t>(text));
      return;
    case Form::Int4:
      writer_.add(parsed<int32_t>(text));
      return;
    case Form::Int8:
      writer_.add(parsed<int64_t>(text));
      return;
    case Form::Float4:
      writer_.add(parsed<float>(text));
      return;
    case Form::Float8:
      writer_.add(parsed<double>(text));
      return;
    case Form::Numeric:
      add_numeral(column, text);
      return;
    case Form::Date:
      writer_.add(date_from_text(text));
      return;
    case Form::Timestamp:
      add_timestamp(column, timestamp_from_text(text), text == "infinity");
      return;
    case Form::Uuid:
      bytes_from_hex(text, buffer_);
      add_uuid(buffer_);
      return;
    case Form::Bytea:
      bytes_from_hex(text.substr(text.find('x') + 1), buffer_);
      writer_.add_text(buffer_);
      return;
    case Form::Text:
    case Form::Printed:
      writer_.add_text(in_utf8(column, text));
      return;
    default:
      respell(form, columns_[column].element, in_utf8(column, text), buffer_);
      writer_.add_text(buffer_);
  }
}

void StagingTable::end_row() {
  if (flaw_.empty()) {
    writer_.add_null();
  } else {
    writer_.add_text(std::exchange(flaw_, {}));
    has_unreadable_ = true;
  }
  writer_.end_row();
}

std::string_view StagingTable::in_utf8(size_t column, std::string_view text) {
  if (charset_ == nullptr) return text;
  if (!charset_->convert(text, converted_)) {
    flaw_ = fmt("{} has a byte that is no character in the encoding {}", columns_[column].field.name, charset_->name());
  }
  return converted_;
}

void StagingTable::add_timestamp(size_t column, int64_t value, bool is_infinite) {
  writer_.add(value);
  if (value != std::numeric_limits<int64_t>::max() || is_infinite) return;
  flaw_ = columns_[column].field.name + " is after the year 294247, which no TIMESTAMP holds";
}

void StagingTable::add_numeral(size_t column, std::string_view text) {
  writer_.add_text(text);
  if (text.starts_with('-')) text.remove_prefix(1);
  if (text.empty() || text.front() > '9') return;  // NaN or Infinity, which no DECIMAL holds
  const size_t point = std::min(text.find('.'), text.size());
  Extent& extent = extents_[column];
  extent.digits = std::max(extent.digits, point);
  if (point < text.size()) extent.scale = std::max(extent.scale, text.size() - point - 1);
}

// DuckDB holds it as a signed number, with the top bit flipped so that it sorts as its text does.
void StagingTable::add_uuid(std::string_view bytes) {
  Bytes value(bytes);
  const uint64_t upper = value.number<uint64_t>() ^ (uint64_t{1} << 63U);
  writer_.add(std::array{value.number<uint64_t>(), upper});
}

sql::Rel StagingTable::rows() {
  const sql::Rel all = writer_.rows().rows;
  return has_unreadable_ ? all : all.without({unreadable_column});
}

std::vector<SourceColumn> StagingTable::columns() const {
  std::vector<SourceColumn> result;
  for (size_t i = 0; i < columns_.size(); ++i) {
    SourceColumn& column = result.emplace_back(SourceColumn{columns_[i].field.name, columns_[i].type});
    if (staged_type(columns_[i]) == "VARCHAR" && !column.type.is(sql::Family::Text)) column.samples.emplace();
    if (columns_[i].form != Form::Numeric) continue;
    const auto [digits, scale] = extents_[i];
    const std::string whole(digits, '9');
    const std::string fraction = "." + std::string(scale, '9');
    if (digits > 0) column.samples = scale > 0 ? Names{whole, "0" + fraction, whole + fraction} : Names{whole};
    if (digits == 0 && column.type.empty()) column.type = "DECIMAL(38,0)";  // it widens when values come
  }
  return result;
}

std::function<void(std::string_view)> copy_decoder(StagingTable& staging) {
  constexpr size_t signature_and_flags = 15;
  const auto width = static_cast<int16_t>(staging.columns().size());
  engine::Appender& appender = staging.appender();
  return [&staging, &appender, width, line = int64_t{0}](std::string_view message) mutable {
    Bytes row(message);
    if (line == 0) {
      row.take(signature_and_flags);
      row.take(row.number<uint32_t>());
    }
    const auto count = row.number<int16_t>();
    if (count == -1) return;  // the trailer
    if (count != width) refuse_message();
    for (size_t column = 0; std::cmp_less(column, width); ++column) {
      if (const auto size = row.number<int32_t>(); size < 0) {
        appender.add_null();
      } else {
        staging.add_binary(column, row.take(static_cast<size_t>(size)));
      }
    }
    appender.add(++line);
    staging.end_row();
  };
}

void copy_into(StagingTable& staging, Connection& connection, const std::string& select) {
  connection.copy(fmt("COPY ({}) TO STDOUT (FORMAT binary)", select), copy_decoder(staging));
}

}  // namespace granary::sources::postgres
