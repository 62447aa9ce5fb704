#include "sources/files/likeness.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "base/file_stamp.hpp"
#include "sources/files/byte_stream.hpp"

namespace granary::sources {
namespace {

// It goes on from where digest() stopped.
class Reading {
 public:
  explicit Reading(ByteSource bytes) : bytes_(std::move(bytes)) {}

  // As Part::content, of no more than `size` bytes.
  std::string digest(int64_t size) {
    int64_t taken = 0;
    const auto counting = [&](std::span<char> buffer) {
      const std::string_view got(buffer.data(), bytes_(buffer));
      taken += std::ssize(got);
      if (const size_t at = got.find_last_not_of('\0'); at != std::string_view::npos) last_ = got[at];
      return got.size();
    };
    const std::string digest = digest_of(counting, size);
    return fmt("{} {}", taken, digest);
  }

  Likeness growth() {
    std::array<char, 2> next{};  // in UTF-16, a line end has a zero byte on one side
    if (bytes_(next) == 0) return Likeness::Same;
    const std::string_view line_ends = "\r\n";
    const bool is_at_line_end = line_ends.contains(last_) || line_ends.contains(next[0] == '\0' ? next[1] : next[0]);
    return is_at_line_end ? Likeness::Grown : Likeness::GrownMidLine;
  }

 private:
  ByteSource bytes_;
  char last_ = '\n';
};

ByteSource decompressed(FileStore& store, const Part& file) {
  return [stream = std::make_shared<ByteStream>(store.open(file), file.name)](std::span<char> buffer) {
    std::string bytes;
    while (bytes.size() < buffer.size() && stream->read(bytes, buffer.size() - bytes.size())) {
    }
    std::ranges::copy(bytes, buffer.begin());
    return bytes.size();
  };
}

Likeness compare(ByteSource bytes, const std::string& content) {
  Reading reading(std::move(bytes));
  return reading.digest(std::stoll(content)) == content ? reading.growth() : Likeness::Other;
}

std::string stored_bytes_of(const Part& known) {
  return fmt("{} {}", known.size, known.digest);
}

}  // namespace

Likeness likeness(FileStore& store, const Part& file, const Part& known, bool may_be_recompressed) {
  if (file.stamp == known.stamp && (file.name == known.name || file.inode == known.inode)) return Likeness::Same;
  if (known.digest.empty()) return Likeness::Other;
  const Likeness stored =
      file.size < known.size ? Likeness::Other : compare(bytes_of(store.open(file)), stored_bytes_of(known));
  if (stored == Likeness::Same || (!is_compressed(file.name) && known.content.empty())) return stored;
  if (may_be_recompressed && (!known.content.empty() || !is_compressed(known.name)))
    return compare(decompressed(store, file), content_of(known));
  return std::min(stored, Likeness::Grown);  // compressed bytes have no lines
}

bool is_compressed(const std::string& name) {
  return lower(name).ends_with(".gz") || lower(name).ends_with(".zst");
}

std::string read_content(FileStore& store, const Part& file) {
  return Reading(is_compressed(file.name) ? decompressed(store, file) : bytes_of(store.open(file)))
      .digest(std::numeric_limits<int64_t>::max());
}

std::string content_of(const Part& known) {
  return known.content.empty() ? stored_bytes_of(known) : known.content;
}

}  // namespace granary::sources
