#include "sources/stamp.hpp"

#include <sys/stat.h>

#include <cerrno>
#include <fstream>
#include <system_error>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace granary::sources {
namespace {

Error unreadable(const std::filesystem::path& file) {
  return failed(fmt("can't read {}: {}", file.string(), std::generic_category().message(errno)));
}

}  // namespace

std::optional<Stamp> stamp_of(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) {
    if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
    throw unreadable(file);
  }
  if (!S_ISREG(status.st_mode)) {
    throw failed(fmt("{} is not a file", file.string()), "for the files in a folder, end `path` in /*.csv or the like");
  }
  return Stamp{status.st_size,
               fmt("{} {}.{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                   status.st_ctim.tv_sec, status.st_ctim.tv_nsec),
               std::to_string(status.st_ino)};
}

std::string digest_of(const std::filesystem::path& file, int64_t size) {
  constexpr int64_t block_size = 1 << 18;
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw unreadable(file);
  std::string block;
  std::string hashes;
  for (int64_t left = size; left > 0; left -= block_size) {
    throw_if_interrupted();
    block.resize(static_cast<size_t>(std::min(left, block_size)));
    if (stream.read(block.data(), std::ssize(block)).bad()) throw unreadable(file);
    hashes += std::to_string(std::hash<std::string>{}(block));
  }
  return digest(hashes);
}

}  // namespace granary::sources
