#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace granary::sources {

struct Stamp {
  int64_t size = 0;
  std::string text;  // differs after any write, even one that puts the modification time back
  std::string inode;
};

// None if there is no such file.
std::optional<Stamp> stamp_of(const std::filesystem::path& file);

// A digest of the first `size` bytes. Another build may give another, which costs only a second reading.
std::string digest_of(const std::filesystem::path& file, int64_t size);

}  // namespace granary::sources
