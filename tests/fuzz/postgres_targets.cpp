#include <bit>
#include <ranges>

#include "engine/database.hpp"
#include "sources/postgres/pgoutput.hpp"
#include "sources/postgres/staging_table.hpp"
#include "target.hpp"

namespace granary::fuzz {
namespace {

namespace pg = sources::postgres;
using namespace std::string_literals;

template <class... Integers>
std::string big_endian(Integers... numbers) {
  const auto bytes_of = [](auto number) {
    const auto swapped = std::byteswap(number);
    return std::string(reinterpret_cast<const char*>(&swapped), sizeof swapped);
  };
  return (bytes_of(numbers) + ...);
}

std::string sized(const std::string& bytes) {
  return big_endian(static_cast<int32_t>(bytes.size())) + bytes;
}

// A value of each form, as a copy sends it and as the log does.
struct Sample {
  pg::Form form;
  std::string type;
  std::string binary;
  std::string text = binary;
};

const std::vector<Sample> values{
    {pg::Form::Boolean, "BOOLEAN", "\1", "t"},
    {pg::Form::Int2, "SMALLINT", big_endian(int16_t{-7}), "-7"},
    {pg::Form::Int4, "INTEGER", big_endian(70'000), "70000"},
    {pg::Form::Int8, "BIGINT", big_endian(int64_t{1} << 40U), "1099511627776"},
    {pg::Form::Float4, "FLOAT", big_endian(0x3FC00000), "1.5e-07"},
    {pg::Form::Float8, "DOUBLE", big_endian(int64_t{0x7FF8} << 48U), "-Infinity"},
    {pg::Form::Numeric, "", "\0\3\0\1\x40\0\0\2\0\1\x09\x29\x1A\x2C"s, "-12345.67"},
    {pg::Form::Date, "DATE", big_endian(8826), "0044-03-15 BC"},
    {pg::Form::Timestamp, "TIMESTAMP", big_endian(int64_t{762'566'400'000'000}), "2024-03-01 09:15:00.25+00"},
    {pg::Form::Uuid, "UUID", "0123456789abcdef", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
    {pg::Form::Bytea, "BLOB", "\0\xFF"s, "\\x00ff"},
    {pg::Form::Text, "VARCHAR", "Zoë, who is longer than twelve bytes"},
    {pg::Form::Padded, "VARCHAR", "ab  "},
    {pg::Form::Interval, "INTERVAL", "-1 days +02:03:04"},
    {pg::Form::Array, "DATE[][]", R"([0:1][1:2]={{2024-03-01,NULL},{"0044-03-15 BC","a\"b"}})"}};

// Lands each input in a new table, with a column for each sample.
class Table {
 public:
  bool land(const std::function<void(pg::StagingTable&)>& add_row) {
    std::vector<pg::Column> columns;
    for (const Sample& value : values)
      columns.push_back({{fmt("c{}", columns.size())}, value.form, value.type, pg::Form::Date});
    pg::StagingTable staging(*database_, columns, {{"line", "BIGINT"}});
    add_row(staging);
    // The engine must be able to read what it was given.
    require(database_->query(staging.rows()).size() <= 1, "one message gives several rows");
    return staging.columns().size() == values.size();
  }

 private:
  std::unique_ptr<engine::Database> database_ = engine::open_duckdb({.threads = 1});
};

Names copy_samples() {
  const std::string header = "PGCOPY\n\xFF\r\n\0"s + big_endian(0, 0);
  std::string full = header + big_endian(static_cast<int16_t>(values.size()));
  std::string nulls = full;
  for (const Sample& value : values) {
    full += sized(value.binary);
    nulls += big_endian(-1);
  }
  return {full, full, nulls, header + big_endian(int16_t{-1})};
}

std::string in_envelope(const std::string& message) {
  return "w" + big_endian(int64_t{1}, int64_t{2}, int64_t{3}) + message;
}

std::string whole_tuple() {
  std::string tuple = big_endian(static_cast<int16_t>(values.size()));
  for (const Sample& value : values) tuple += "t" + sized(value.text);
  return tuple;
}

Names message_samples() {
  const std::string table = big_endian(16384);
  const std::string tuple = big_endian(int16_t{3}) + "t" + sized("12") + "nu";
  return {"k" + big_endian(int64_t{9}, int64_t{8}) + "\1",
          in_envelope("B" + big_endian(int64_t{9}, int64_t{8}, 700)),
          in_envelope("C\0"s + big_endian(int64_t{9}, int64_t{10}, int64_t{8})),
          in_envelope("R" + table + "public\0t\0d\0\2\1id\0"s + big_endian(23, -1) + "\0v\0"s + big_endian(25, -1)),
          in_envelope("I" + table + "N" + tuple),
          in_envelope("U" + table + "K" + tuple + "N" + tuple),
          in_envelope("D" + table + "O" + tuple),
          in_envelope("T" + big_endian(2) + "\0"s + table + table)};
}

bool decode_message(std::string_view bytes) {
  static pg::Message message;  // one is used again and again, as in the product
  message.parse(bytes);
  if (message.kind != pg::Message::Kind::Change) return true;
  for (const pg::Tuple* tuple : {&message.before, &message.after}) {
    for (const pg::Cell& cell : *tuple) require(bytes.contains(cell.text), "a value is not from its message");
  }
  return true;
}

void land_change(pg::StagingTable& staging, const pg::Tuple& tuple) {
  for (const auto& [column, cell] : std::views::enumerate(tuple)) {
    if (cell.kind == 't') {
      staging.add_text(static_cast<size_t>(column), cell.text);
    } else {
      staging.appender().add_null();
    }
  }
  staging.appender().add(int64_t{1});
  staging.end_row();
}

}  // namespace

std::vector<Target> postgres_targets() {
  constexpr int cost_of_a_table = 20;
  const auto table = std::make_shared<Table>();
  const auto decode_copy = [=](std::string_view bytes) {
    return table->land([&](pg::StagingTable& staging) { pg::copy_decoder(staging)(bytes); });
  };
  const auto decode_change = [=](std::string_view bytes) {
    pg::Message message;
    message.parse(bytes);
    return message.after.size() == values.size() &&
           table->land([&](pg::StagingTable& staging) { land_change(staging, message.after); });
  };
  return {
      {"pgoutput's messages", message_samples(), decode_message},
      {"pgoutput's values", {in_envelope("I" + big_endian(1) + "N" + whole_tuple())}, decode_change, cost_of_a_table},
      {"binary COPY", copy_samples(), decode_copy, cost_of_a_table}};
}

}  // namespace granary::fuzz
