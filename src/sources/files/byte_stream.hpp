#pragma once

#include <filesystem>
#include <memory>
#include <span>

#include "base/error.hpp"

struct archive;
struct z_stream_s;

namespace granary::sources {

// A file's bytes, decompressed if it is gzip or zstd. Reading throws if it is cut short or fails its checksums.
class ByteStream {
 public:
  // `name` is for messages.
  ByteStream(const std::filesystem::path& file, std::string name);

  // The bytes must outlive it.
  ByteStream(std::span<const char> bytes, std::string name);

  // Appends up to `size` bytes. False if there are no more.
  bool read(std::string& into, size_t size);

 private:
  explicit ByteStream(std::string name);
  void start(int opened);
  bool has_input();
  size_t inflate_into(std::span<char> room);
  Error unreadable(const char* reason) const;

  std::string name_;
  std::unique_ptr<archive, int (*)(archive*)> archive_;
  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> gzip_;
  std::string_view input_;  // what is left of the archive's last block
  bool exhausted_ = false;
  bool in_member_ = false;  // a gzip file is a series of them, each with its checksum
};

}  // namespace granary::sources
