#pragma once

#include <filesystem>

#include "base/descriptor.hpp"

namespace granary {

// A private folder that goes with its owner. It is locked, so one that is not was left by a process that was killed.
class TemporaryFolder {
 public:
  // By default it is in TMPDIR.
  explicit TemporaryFolder(const std::filesystem::path& parent = {});
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  Descriptor lock_;
};

// Removes those that this user's killed processes left. What can't be removed stays for the next call.
void sweep_temporary_folders(const std::filesystem::path& parent = {});

}  // namespace granary
