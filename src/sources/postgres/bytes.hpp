#pragma once

#include <array>
#include <bit>

#include "base/error.hpp"

namespace granary::sources::postgres {

[[noreturn]] inline void refuse_message() {
  throw failed("the server sent a message that is cut short or malformed", "run again");
}

// Consumes a message from its front. Numbers are big-endian.
class Bytes {
 public:
  explicit Bytes(std::string_view message) : rest_(message) {}

  bool empty() const { return rest_.empty(); }
  std::string_view rest() const { return rest_; }

  std::string_view take(size_t size) {
    if (size > rest_.size()) refuse_message();
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  template <class Integer>
  Integer number() {
    std::array<char, sizeof(Integer)> bytes{};
    take(bytes.size()).copy(bytes.data(), bytes.size());
    return std::byteswap(std::bit_cast<Integer>(bytes));
  }

  char letter() { return take(1)[0]; }

  std::string_view name() {
    const std::string_view taken = take(rest_.find('\0'));
    take(1);
    return taken;
  }

 private:
  std::string_view rest_;
};

// PostgreSQL counts from 2000.
constexpr int32_t epoch_days = 10957;
constexpr int64_t microseconds_in_a_day = 86'400'000'000;
constexpr int64_t epoch_microseconds = epoch_days * microseconds_in_a_day;

}  // namespace granary::sources::postgres
