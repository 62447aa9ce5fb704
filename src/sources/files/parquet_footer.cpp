#include "sources/files/parquet_footer.hpp"

#include <array>
#include <bit>
#include <fstream>

#include "base/error.hpp"
#include "sources/files/thrift.hpp"

namespace granary::sources {
namespace {

// These are from parquet.thrift.
constexpr int64_t schema_field = 2;
enum ElementField : uint8_t {
  Physical = 1,
  Length = 2,
  Name = 4,
  Children = 5,
  Converted = 6,
  Scale = 7,
  Precision = 8,
  Logical = 10,
};
constexpr int64_t int96_type = 3;
constexpr int64_t fixed_length_type = 7;
constexpr std::string_view unknown_type = "\xBC";
constexpr std::string_view utc_nanoseconds = "\x8C\x11\x1C\x3C";
constexpr std::string_view local_nanoseconds = "\x8C\x12\x1C\x3C";

constexpr int64_t int96_bytes = 12;
constexpr int64_t widest_decimal = 38;

// It ends the file.
struct Trailer {
  uint32_t footer_size = 0;
  std::array<char, 4> magic{'P', 'A', 'R', '1'};
};
using TrailerBytes = std::array<char, sizeof(Trailer)>;

}  // namespace

ParquetFooter::ParquetFooter(const std::filesystem::path& file, std::string name) : name_(std::move(name)) {
  const auto damaged = [&] { return failed(fmt("can't read {}: its footer is damaged", name_)); };
  std::ifstream stream(file, std::ios::binary);
  TrailerBytes trailer{};
  stream.seekg(-std::ssize(trailer), std::ios::end).read(trailer.data(), std::ssize(trailer));
  const int64_t size = std::bit_cast<Trailer>(trailer).footer_size;
  if (!stream.seekg(-std::ssize(trailer) - size, std::ios::end)) throw damaged();
  offset_ = static_cast<uintmax_t>(stream.tellg());
  bytes_.resize(static_cast<size_t>(size));
  if (!stream.read(bytes_.data(), size)) throw damaged();
  try {
    read_schema();
    find_leaves();
  } catch (const std::out_of_range&) {
    throw damaged();
  }
}

void ParquetFooter::read_schema() {
  thrift::Reader reader(bytes_);
  int64_t number = 0;
  for (uint8_t type = reader.field(number); number != schema_field; type = reader.field(number)) reader.value(type);
  const uint64_t count = reader.list().first;
  schema_start_ = bytes_.size() - reader.left();
  while (elements_.size() < count) {
    Element& element = elements_.emplace_back();
    number = 0;
    while (const uint8_t type = reader.field(number)) element[number] = {type, std::string(reader.value(type))};
  }
  schema_end_ = bytes_.size() - reader.left();
}

// The schema is a tree, listed depth first from its root.
void ParquetFooter::find_leaves() {
  int64_t members_left = 0;
  for (size_t i = 1; i < elements_.size(); ++i) {
    const Element& element = elements_[i];
    const auto integer = [&](int64_t field) {
      return element.contains(field) ? static_cast<int32_t>(thrift::Reader(element.at(field).bytes).integer()) : 0;
    };
    const bool is_member = members_left > 0;
    if (!is_member) column_names_.emplace_back(thrift::Reader(element.at(Name).bytes).binary());
    members_left += integer(Children) - (is_member ? 1 : 0);
    Leaf leaf{column_names_.size() - 1, is_member, Oddity::None, integer(Precision), integer(Scale), i};
    const std::string logical = element.contains(Logical) ? element.at(Logical).bytes : "";
    if (logical.starts_with(unknown_type)) leaf.oddity = Oddity::Untyped;
    if (logical.starts_with(utc_nanoseconds)) leaf.oddity = Oddity::Nanoseconds;
    if (integer(Physical) == int96_type) leaf.oddity = Oddity::Int96;
    if (leaf.precision > widest_decimal) leaf.oddity = Oddity::WideDecimal;
    if (leaf.oddity != Oddity::None) odd_leaves_.push_back(leaf);
  }
}

void ParquetFooter::expose(std::span<const Leaf> leaves, const std::filesystem::path& copy) const {
  std::vector<Element> elements = elements_;
  for (const Leaf& leaf : leaves) {
    Element& element = elements[leaf.element];
    element.erase(Converted);
    if (leaf.oddity == Oddity::Nanoseconds) {
      element[Logical].bytes.replace(0, local_nanoseconds.size(), local_nanoseconds);
      continue;
    }
    element.erase(Logical);
    if (leaf.oddity != Oddity::Int96) continue;
    element[Physical].bytes = thrift::integer_bytes(fixed_length_type);
    element[Length] = {thrift::I32, thrift::integer_bytes(int96_bytes)};
  }
  std::string footer = bytes_.substr(0, schema_start_);
  for (const Element& element : elements) {
    for (const auto& [number, field] : element) {
      footer += static_cast<char>(field.type) + thrift::integer_bytes(number) + field.bytes;
    }
    footer += static_cast<char>(thrift::Stop);
  }
  footer += bytes_.substr(schema_end_);
  const auto trailer = std::bit_cast<TrailerBytes>(Trailer{static_cast<uint32_t>(footer.size())});
  resize_file(copy, offset_);
  std::ofstream stream(copy, std::ios::binary | std::ios::app);
  if (!(stream << footer << std::string_view(trailer) << std::flush)) {
    throw failed(fmt("can't write {}", copy.string()), "make room there, or set TMPDIR");
  }
}

}  // namespace granary::sources
