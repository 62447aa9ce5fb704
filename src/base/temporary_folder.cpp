#include "base/temporary_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cstdlib>

#include "base/error.hpp"
#include "base/text.hpp"

namespace granary {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = "granary-temporary.";
constexpr std::string_view random_letters = "XXXXXX";

Descriptor open_folder(const fs::path& folder) {
  return Descriptor(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

bool is_ours(const Descriptor& folder) {
  struct stat status{};
  return fstat(folder.get(), &status) == 0 && status.st_uid == geteuid();
}

fs::path or_default(const fs::path& parent) {
  if (!parent.empty()) return parent;
  const char* named = std::getenv("TMPDIR");
  return named == nullptr || *named == '\0' ? "/tmp" : named;
}

}  // namespace

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  // Another process may sweep it away before it is locked.
  while (path_.empty() || !exists(path_)) {
    std::string name = absolute(or_default(parent) / fmt("{}{}", prefix, random_letters));
    if (mkdtemp(name.data()) == nullptr) {
      const std::string reason = std::generic_category().message(errno);
      throw failed(fmt("can't make a folder in {}: {}", or_default(parent).string(), reason),
                   parent.empty() ? "name a folder that can be written in the variable TMPDIR" : "");
    }
    path_ = name;
    lock_ = open_folder(path_);
    while (flock(lock_.get(), LOCK_EX) != 0 && errno == EINTR) {
    }
  }
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

void sweep_temporary_folders(const fs::path& parent) {
  std::error_code error;
  for (fs::directory_iterator entry(or_default(parent), error); !error && entry != end(entry); entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.starts_with(prefix) || name.size() != prefix.size() + random_letters.size()) continue;
    const Descriptor folder = open_folder(entry->path());
    std::error_code ignored;
    if (is_ours(folder) && flock(folder.get(), LOCK_EX | LOCK_NB) == 0) remove_all(entry->path(), ignored);
  }
}

}  // namespace granary
