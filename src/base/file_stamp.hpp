#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>

namespace granary {

struct FileStamp {
  int64_t size = 0;
  std::string text;  // differs after any write, even one that puts the modification time back
  std::string inode;
};

// None if there is no such file.
std::optional<FileStamp> stamp_of(const std::filesystem::path& file);

// What a file or a folder keeps through a rename, and shares with no copy: its inode's number and, as numbers are used
// again, its time of birth. Empty if it isn't there.
std::string inode_of(const std::filesystem::path& path);

// False if that can't be told, as of another user's file.
bool is_open_for_writing(const std::filesystem::path& file);

// Fills a buffer, unless the bytes end first, and returns how many it has.
using ByteSource = std::function<size_t(std::span<char>)>;

ByteSource bytes_of(const std::filesystem::path& file);

// A digest of the first `size` bytes. It is stored in warehouses.
std::string digest_of(const ByteSource& bytes, int64_t size);
std::string digest_of(const std::filesystem::path& file, int64_t size);

}  // namespace granary
