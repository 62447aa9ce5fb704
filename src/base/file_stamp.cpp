#include "base/file_stamp.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <system_error>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/text.hpp"

namespace granary {
namespace {

Error unreadable(const std::filesystem::path& file) {
  return failed(fmt("can't read {}: {}", file.string(), std::generic_category().message(errno)));
}

std::optional<struct statx> status_of(const std::filesystem::path& path) {
  struct statx status{};
  if (statx(AT_FDCWD, path.c_str(), 0, STATX_BASIC_STATS | STATX_BTIME, &status) == 0) return status;
  if (errno == ENOENT || errno == ENOTDIR) return std::nullopt;
  throw unreadable(path);
}

std::string to_text(const statx_timestamp& time) {
  return fmt("{}.{}", time.tv_sec, time.tv_nsec);
}

std::string inode_in(const struct statx& status) {
  return fmt("{} {}", status.stx_ino, (status.stx_mask & STATX_BTIME) != 0 ? to_text(status.stx_btime) : "");
}

}  // namespace

std::optional<FileStamp> stamp_of(const std::filesystem::path& file) {
  const std::optional<struct statx> status = status_of(file);
  if (!status) return std::nullopt;
  if (!S_ISREG(status->stx_mode)) {
    throw failed(fmt("{} is not a file", file.string()), "for the files in a folder, end `path` in /*.csv or the like");
  }
  return FileStamp{static_cast<int64_t>(status->stx_size),
                   fmt("{} {} {}", status->stx_size, to_text(status->stx_mtime), to_text(status->stx_ctime)),
                   inode_in(*status)};
}

std::string inode_of(const std::filesystem::path& path) {
  return status_of(path).transform(inode_in).value_or("");
}

// Linux grants a read lease only while nobody has the file open for writing. It ends with the descriptor.
bool is_open_for_writing(const std::filesystem::path& file) {
  const Descriptor probe(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  // A writer that comes in that instant sends a signal, which by default would end this process.
  return probe && fcntl(probe.get(), F_SETSIG, SIGURG) == 0 && fcntl(probe.get(), F_SETLEASE, F_RDLCK) != 0 &&
         errno == EAGAIN;
}

ByteSource bytes_of(const std::filesystem::path& file) {
  const auto stream = std::make_shared<std::ifstream>(file, std::ios::binary);
  if (!*stream) throw unreadable(file);
  return [stream, file](std::span<char> buffer) {
    if (stream->read(buffer.data(), std::ssize(buffer)).bad()) throw unreadable(file);
    return static_cast<size_t>(stream->gcount());
  };
}

std::string digest_of(const ByteSource& bytes, int64_t size) {
  constexpr int64_t block_size = 1 << 18;
  std::string block;
  std::string hashes;
  for (int64_t left = size; left > 0; left -= block_size) {
    throw_if_interrupted();
    block.resize(static_cast<size_t>(std::min(left, block_size)));
    block.resize(bytes(block));
    if (block.empty()) break;
    hashes += std::to_string(std::hash<std::string>{}(block));
  }
  return digest(hashes);
}

std::string digest_of(const std::filesystem::path& file, int64_t size) {
  return digest_of(bytes_of(file), size);
}

}  // namespace granary
