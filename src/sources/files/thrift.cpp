#include "sources/files/thrift.hpp"

#include <stdexcept>

namespace granary::sources::thrift {
namespace {

constexpr int deepest = 64;
constexpr unsigned low_four = 0x0FU;
constexpr unsigned low_seven = 0x7FU;

}  // namespace

std::string_view Reader::take(uint64_t size) {
  const std::string_view taken = rest_.substr(0, size);
  rest_ = rest_.substr(size);
  return taken;
}

uint64_t Reader::varint() {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const uint8_t next = byte();
    value |= uint64_t{next & low_seven} << shift;
    if (next <= low_seven) return value;
  }
  throw std::out_of_range("a number is too long");
}

int64_t Reader::integer() {
  const uint64_t zigzag = varint();
  return static_cast<int64_t>((zigzag & 1U) == 0 ? zigzag >> 1U : ~(zigzag >> 1U));
}

std::string_view Reader::binary() {
  return take(varint());
}

uint8_t Reader::field(int64_t& number) {
  const uint8_t head = byte();
  if (head != Stop) number = head > low_four ? number + (head >> 4U) : static_cast<int16_t>(integer());
  return head & low_four;
}

std::pair<uint64_t, uint8_t> Reader::list() {
  const uint8_t head = byte();
  const uint64_t size = head >> 4U;
  return {size == low_four ? varint() : size, head & low_four};
}

// A field's type says whether it is true, but an item has a byte for that.
void Reader::skip_item(uint8_t type, int depth) {
  value(type == True || type == False ? uint8_t{Byte} : type, depth + 1);
}

std::string_view Reader::value(uint8_t type, int depth) {
  if (type == Stop || type > Struct || depth > deepest) throw std::out_of_range("a value is of no type");
  const std::string_view start = rest_;
  if (type == Byte || type == Double) {
    take(type == Byte ? 1 : sizeof(double));
  } else if (type == I16 || type == I32 || type == I64) {
    varint();
  } else if (type == Binary) {
    binary();
  } else if (type == List || type == Set) {
    for (auto [size, item] = list(); size > 0; --size) skip_item(item, depth);
  } else if (type == Map) {
    uint64_t size = varint();
    for (const uint8_t types = size > 0 ? byte() : 0; size > 0; --size) {
      skip_item(types >> 4U, depth);
      skip_item(types & low_four, depth);
    }
  } else if (type == Struct) {
    int64_t number = 0;
    while (const uint8_t member = field(number)) value(member, depth + 1);
  }
  return start.substr(0, start.size() - rest_.size());
}

std::string integer_bytes(int64_t value) {
  uint64_t rest = static_cast<uint64_t>(value) << 1U;
  if (value < 0) rest = ~rest;
  std::string bytes;
  for (; rest > low_seven; rest >>= 7U) bytes += static_cast<char>(rest | ~low_seven);
  return bytes + static_cast<char>(rest);
}

}  // namespace granary::sources::thrift
