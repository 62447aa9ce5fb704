#include "sources/files/store.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "base/file_stamp.hpp"
#include "base/interrupt.hpp"

namespace granary::sources {
namespace {

namespace fs = std::filesystem;

bool has_wildcard(const fs::path& path) {
  return path.string().find_first_of(wildcards) != std::string::npos;
}

// A folder that can't be read must not pass for an empty one, as it does in the engine's glob().
std::vector<fs::directory_entry> entries_of(const fs::path& folder) {
  throw_if_interrupted();
  std::vector<fs::directory_entry> entries;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != end(entry); entry.increment(error))
    entries.push_back(*entry);
  if (error && error != std::errc::no_such_file_or_directory && error != std::errc::not_a_directory) {
    throw failed(fmt("can't read the folder {}: {}", folder.lexically_normal().string(), error.message()),
                 "let Granary read it, or narrow `path`");
  }
  return entries;
}

// Adds the files beneath `place` that `glob` matches. `**` stands for any number of folders, and follows no link.
void find_files(const fs::path& place, std::span<const fs::path> glob, std::vector<fs::path>& files) {
  if (glob.empty()) {
    if (is_regular_file(place)) files.push_back(place);
  } else if (!has_wildcard(glob[0])) {
    find_files(place / glob[0], glob.subspan(1), files);
  } else if (glob[0] == "**") {
    find_files(place, glob.subspan(1), files);
    for (const fs::directory_entry& entry : entries_of(place)) {
      if (entry.is_symlink() || (!entry.is_directory() && glob.size() > 1)) continue;
      if (glob_takes(glob[0], entry.path().filename(), entry.is_directory())) find_files(entry, glob, files);
    }
  } else {
    for (const fs::directory_entry& entry : entries_of(place)) {
      if (glob_takes(glob[0], entry.path().filename(), glob.size() > 1)) find_files(entry, glob.subspan(1), files);
    }
  }
}

class LocalStore final : public FileStore {
 public:
  explicit LocalStore(fs::path folder) : folder_(std::move(folder)) {}

  std::vector<Part> list(const std::string& path) override {
    std::vector<Part> files;
    for (const std::string& name : matching_names(path)) {
      if (const auto stamp = stamp_of(folder_ / name)) {
        files.push_back({.name = name, .stamp = stamp->text, .size = stamp->size, .inode = stamp->inode});
      }
    }
    return files;
  }

  fs::path open(const Part& file) override { return folder_ / file.name; }
  void release(const Part& /*file*/) override {}
  std::string place_of(const Part& file) const override { return (folder_ / file.name).lexically_normal(); }

  bool is_remote() const override { return false; }

  void confirm(const Part& file) override {
    const std::optional<FileStamp> stamp = stamp_of(folder_ / file.name);
    if (!stamp || stamp->text != file.stamp) throw changed_while_read(file);
  }

 private:
  std::set<std::string> matching_names(const fs::path& written) const {
    const auto name_of = [&](const fs::path& path) {
      return (written.is_absolute() ? path : path.lexically_relative(folder_)).lexically_normal().string();
    };
    std::error_code ignored;
    if (!has_wildcard(written) || exists(folder_ / written, ignored)) return {name_of(folder_ / written)};
    std::string glob = written;
    std::ranges::replace(glob, '\\', '/');  // as on Windows
    std::vector<fs::path> files;
    find_files(folder_, fs::path(glob) | std::ranges::to<std::vector<fs::path>>(), files);
    std::set<std::string> names;
    for (const fs::path& file : files) names.insert(name_of(file));
    return names;
  }

  fs::path folder_;
};

// Other names that start with an underscore are people's own, as in _2024 or _orders.csv.
bool is_bookkeeping(std::string_view name, bool is_folder) {
  static const Names words{"temporary",
                           "temp",
                           "tmp",
                           "staging",
                           "scratch",
                           "magic",
                           "macosx",
                           "delta_log",
                           "change_data",
                           "spark_metadata",
                           "metadata",
                           "common_metadata",
                           "success",
                           "started",
                           "committed",
                           "checkpoint",
                           "checkpoints",
                           "impala_insert_staging",
                           "symlink_format_manifest"};
  if (!name.starts_with('_') || name.contains(is_folder ? '=' : '.')) return false;
  const std::string rest = lower(name.substr(std::min(name.find_first_not_of('_'), name.size())));
  return std::ranges::any_of(words, [&](const std::string& word) {
    return rest.starts_with(word) && std::isalpha(static_cast<unsigned char>(rest[word.size()])) == 0;
  });
}

}  // namespace

std::unique_ptr<FileStore> local_store(const fs::path& folder) {
  return std::make_unique<LocalStore>(folder);
}

std::string glob_escaped(const fs::path& path) {
  std::string pattern;
  for (const char c : path.string()) pattern += wildcards.contains(c) ? fmt("[{}]", c) : std::string(1, c);
  return pattern;
}

bool glob_takes(const std::string& step, const std::string& name, bool is_folder) {
  if (step == name) return true;
  const bool is_litter = name.starts_with('.') || name.starts_with("~$") || is_bookkeeping(name, is_folder);
  return (!is_litter || step.starts_with(name[0])) && fnmatch(step.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
}

Error changed_while_read(const Part& file) {
  return failed(fmt("{} changed while it was being read", file.name), "run again once it is written");
}

}  // namespace granary::sources
