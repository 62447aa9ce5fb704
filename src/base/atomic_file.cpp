#include "base/atomic_file.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/time.hpp"

namespace granary {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view draft_prefix = "_draft_";

}  // namespace

AtomicFile::AtomicFile(const fs::path& file)
    : folder_(file.string() + ".partial"),
      path_(folder_ / fmt("{}{}", draft_prefix, wall_clock().time_since_epoch().count())) {
  create_directories(folder_);
  lock_ = Descriptor(open(folder_.c_str(), O_RDONLY | O_CLOEXEC));
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    throw Error(Failure::InUse, "another process is writing " + file.string(), "wait for it to end");
  clear();
}

AtomicFile::~AtomicFile() {
  clear();
  rmdir(folder_.c_str());
}

void AtomicFile::clear() const {
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder_, ignored)) {
    if (entry.path().filename().string().starts_with(draft_prefix)) remove(entry.path(), ignored);
  }
}

}  // namespace granary
