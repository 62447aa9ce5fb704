#include <fstream>

#include "base/disk.hpp"
#include "base/file_stamp.hpp"
#include "publish/shelf.hpp"

// A stable path is a link through `current`, itself a link to a load's folder of links. So one rename moves them all.
namespace granary::publish {
namespace {

namespace fs = std::filesystem;

class FolderShelf final : public Shelf {
 public:
  explicit FolderShelf(fs::path root)
      : root_(std::move(root)), files_(root_ / files_folder), current_((root_ / manifest_path).parent_path()) {}

  std::optional<std::string> manifest() override {
    std::ifstream stream(root_ / manifest_path);
    if (!stream) return std::nullopt;
    return std::string(std::istreambuf_iterator<char>(stream), {});
  }

  std::map<std::string, std::string> files() override {
    create_directories(files_);
    std::map<std::string, std::string> stamps;
    for (const fs::directory_entry& entry : fs::directory_iterator(files_)) {
      const auto stamp = entry.is_regular_file() ? stamp_of(entry.path()) : std::nullopt;
      stamps[entry.path().filename()] = stamp ? stamp->text : "";
    }
    return stamps;
  }

  void store(const fs::path& written, const std::string& name) override {
    const fs::path partial = files_ / (name + ".partial");
    std::error_code on_another_disk;
    rename(written, partial, on_another_disk);
    if (on_another_disk) copy_file(written, partial, fs::copy_options::overwrite_existing);
    replace_file(partial, files_ / name);
  }

  void discard(const std::string& name) override { remove(files_ / name); }

  Sight look(const std::string& path) override {
    if (!exists(symlink_status(root_ / path))) return {};
    if (!is_symlink(root_ / path) || read_symlink(root_ / path) != link_for(path)) return {.is_foreign = true};
    std::error_code dangling;
    const fs::path file = canonical(root_ / path, dangling);
    return {.file = equivalent(file.parent_path(), files_, dangling) ? file.filename() : ""};
  }

  std::optional<fs::path> fetch(const std::string& path, const fs::path& /*spare*/) override {
    return exists(root_ / path) ? std::optional(root_ / path) : std::nullopt;
  }

  void withdraw(const std::string& path) override { remove(root_ / path); }

  void present(const std::string& manifest, const Showing& all, const Names& stale) override {
    const fs::path loads = current_.parent_path() / "loads";
    const fs::path load = loads / std::to_string(wall_clock().time_since_epoch().count());
    for (const auto& [path, file] : all)
      link(load / path, (files_ / file).lexically_relative((load / path).parent_path()));
    const fs::path list = load / fs::path(manifest_path).filename();
    if (!(std::ofstream(list) << manifest << std::flush))
      throw fs::filesystem_error("write", list, {errno, std::generic_category()});
    for (const fs::path& written : {list, load, loads}) make_durable(written);
    std::error_code is_first;
    const fs::path previous = read_symlink(current_, is_first).filename();
    const fs::path next = current_.string() + ".next";
    remove(next);
    create_directory_symlink(load.lexically_relative(current_.parent_path()), next);
    if (!is_symlink(current_)) remove_all(current_);
    replace_file(next, current_);
    for (const std::string& path : stale) {
      if (look(path).is_foreign) remove(root_ / path);
      if (!is_symlink(root_ / path)) link(root_ / path, link_for(path));
    }
    for (const fs::directory_entry& entry : fs::directory_iterator(loads)) {
      if (entry.path() != load && entry.path().filename() != previous) remove_all(entry.path());
    }
  }

 private:
  fs::path link_for(const std::string& path) const {
    return (current_ / path).lexically_relative((root_ / path).parent_path());
  }

  static void link(const fs::path& place, const fs::path& to) {
    create_directories(place.parent_path());
    create_symlink(to, place);
  }

  fs::path root_;
  fs::path files_;
  fs::path current_;
};

}  // namespace

std::unique_ptr<Shelf> folder_shelf(const project::Target& target) {
  return std::make_unique<FolderShelf>(target.path);
}

}  // namespace granary::publish
