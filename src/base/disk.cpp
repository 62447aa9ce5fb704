#include "base/disk.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "base/error.hpp"
#include "base/text.hpp"

namespace granary {

void make_durable(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  // Some file systems can't sync a folder.
  const int error = file >= 0 && (fsync(file) == 0 || errno == EINVAL) ? 0 : errno;
  if (file >= 0) close(file);
  if (error != 0) throw std::filesystem::filesystem_error("fsync", path, {error, std::generic_category()});
}

void replace_file(const std::filesystem::path& finished, const std::filesystem::path& file) {
  make_durable(finished);
  rename(finished, file);
  make_durable(file.parent_path());
}

std::filesystem::path log_of(const std::filesystem::path& database) {
  return database.string() + ".wal";
}

void require_place_for_log(const std::filesystem::path& database) {
  const std::string folder = absolute(database).parent_path().string();
  if (folder.contains('?')) throw invalid({}, fmt("DuckDB can't write in {}", folder), "use a path with no '?' in it");
}

}  // namespace granary
