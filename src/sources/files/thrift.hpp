#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// Just enough of Thrift's compact protocol to find one's way in a Parquet footer.
namespace granary::sources::thrift {

enum Type : uint8_t { Stop, True, False, Byte, I16, I32, I64, Double, Binary, List, Set, Map, Struct };

// Throws std::out_of_range for bytes that are cut short or make no sense.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  // Stop at the end of a struct. `number` is that of the field before, and becomes this one's.
  uint8_t field(int64_t& number);

  // How many items follow, and their type.
  std::pair<uint64_t, uint8_t> list();

  int64_t integer();
  std::string_view binary();

  // Passes over a field's value, and gives its bytes.
  std::string_view value(uint8_t type, int depth = 0);

  size_t left() const { return rest_.size(); }

 private:
  std::string_view take(uint64_t size);
  uint8_t byte() { return static_cast<uint8_t>(take(1)[0]); }
  uint64_t varint();
  void skip_item(uint8_t type, int depth);

  std::string_view rest_;
};

std::string integer_bytes(int64_t value);

}  // namespace granary::sources::thrift
