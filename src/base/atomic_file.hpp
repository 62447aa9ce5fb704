#pragma once

#include <filesystem>

#include "base/descriptor.hpp"

namespace granary {

// The folder beside a file in which it is written, so that it has its name only once it is whole. The folder is locked,
// so whatever it holds was left by a process that was killed, and is cleared.
class AtomicFile {
 public:
  // Throws an Error of kind InUse if another process is writing the file.
  explicit AtomicFile(const std::filesystem::path& file);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  // Never the same twice, as the engine of `serve` may still hold that of a command that was killed.
  const std::filesystem::path& path() const { return path_; }

 private:
  void clear() const;

  std::filesystem::path folder_;
  std::filesystem::path path_;
  Descriptor lock_;
};

}  // namespace granary
