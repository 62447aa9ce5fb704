#include "sources/files/store.hpp"

#include <algorithm>

#include "sources/stamp.hpp"
#include "sql/print.hpp"

namespace granary::sources {
namespace {

class LocalStore final : public FileStore {
 public:
  LocalStore(std::filesystem::path folder, engine::DuckDb& session) : folder_(std::move(folder)), session_(session) {}

  std::vector<Part> list(const std::string& path) override {
    std::vector<Part> files;
    for (const std::string& name : matching_names(path)) {
      if (const auto stamp = stamp_of(folder_ / name)) {
        files.push_back({.name = name, .stamp = stamp->text, .size = stamp->size});
      }
    }
    return files;
  }

  std::filesystem::path open(const Part& file) override { return folder_ / file.name; }
  void release(const Part& /*file*/) override {}
  bool is_remote() const override { return false; }

  void confirm(const Part& file) override {
    const std::optional<Stamp> stamp = stamp_of(folder_ / file.name);
    if (!stamp || stamp->text != file.stamp) throw changed_while_read(file);
  }

 private:
  Names matching_names(const std::filesystem::path& written) {
    const auto name_of = [&](const std::filesystem::path& path) {
      return (written.is_absolute() ? path : path.lexically_relative(folder_)).lexically_normal().string();
    };
    std::error_code ignored;
    if (written.string().find_first_of(wildcards) == std::string::npos || exists(folder_ / written, ignored)) {
      return {name_of(folder_ / written)};
    }
    Names names;
    const std::string pattern = (glob_escaped(folder_) / written).string();
    for (const engine::Row& row : session_.query_text(fmt("FROM glob({})", sql::quote_text(pattern)))) {
      const std::filesystem::path path = row[0].value_or("");
      if (!is_litter(path, written)) names.push_back(name_of(path));
    }
    std::ranges::sort(names);
    return names;
  }

  std::filesystem::path folder_;
  engine::DuckDb& session_;
};

bool is_hidden(const std::filesystem::path& file) {
  const std::string name = file.filename().string();
  return name.starts_with('.') || name.starts_with("~$");
}

}  // namespace

std::unique_ptr<FileStore> local_store(const std::filesystem::path& folder, engine::DuckDb& session) {
  return std::make_unique<LocalStore>(folder, session);
}

std::string glob_escaped(const std::filesystem::path& path) {
  std::string pattern;
  for (const char c : path.string()) pattern += wildcards.contains(c) ? fmt("[{}]", c) : std::string(1, c);
  return pattern;
}

bool is_litter(const std::filesystem::path& file, const std::filesystem::path& glob) {
  return is_hidden(file) && !is_hidden(glob);
}

Error changed_while_read(const Part& file) {
  return failed(fmt("{} changed while it was being read", file.name), "run again once it is written");
}

}  // namespace granary::sources
