#include "sources/s3/s3.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <ranges>

#include "base/temporary_folder.hpp"
#include "clients/s3/bucket.hpp"

namespace granary::sources {
namespace {

using project::s3_scheme;

Names folders_of(const std::string& key) {
  return key | std::views::split('/') | std::ranges::to<Names>();
}

// `**` stands for any number of folders.
bool matches(std::span<const std::string> glob, std::span<const std::string> key) {
  if (glob.empty() || key.empty()) return glob.empty() && key.empty();
  const bool takes = glob_takes(glob[0], key[0], key.size() > 1);
  if (glob[0] != "**") return takes && matches(glob.subspan(1), key.subspan(1));
  return matches(glob.subspan(1), key) || (takes && matches(key.size() > 1 ? glob : glob.subspan(1), key.subspan(1)));
}

class S3Store final : public FileStore {
 public:
  explicit S3Store(const project::Source& source) : source_(source) {}

  std::vector<Part> list(const std::string& path) override {
    const size_t slash = path.find('/', s3_scheme.size());
    root_ = path.substr(0, slash + 1);
    if (slash == s3_scheme.size() || slash >= path.size() - 1 ||
        root_.find_first_of("*?[@:", s3_scheme.size()) != std::string::npos) {
      throw failed("this `path` does not name a bucket and files in it", "write it like s3://bucket/sales/*.csv");
    }
    bucket_.emplace(source_, path.substr(s3_scheme.size(), slash - s3_scheme.size()));
    std::vector<Part> files;
    for (const clients::s3::Object& object : matching(path.substr(slash + 1))) {
      files.push_back({.name = root_ + object.key, .stamp = object.etag, .size = object.size});
    }
    std::ranges::sort(files, {}, &Part::name);
    return files;
  }

  std::filesystem::path open(const Part& file) override {
    if (const auto found = copies_.find(file.name); found != copies_.end()) return found->second;
    const std::filesystem::path copy = new_file();
    if (!bucket_->download({file.name.substr(root_.size()), file.stamp, file.size}, copy)) {
      throw changed_while_read(file);
    }
    return copies_[file.name] = copy;
  }

  std::filesystem::path open_footer(const Part& file) override {
    // The footer's length, and four letters.
    constexpr int64_t trailer = 8;
    const auto tail = [&](int64_t size) {
      const std::optional<std::string> bytes = bucket_->tail({file.name.substr(root_.size()), file.stamp}, size);
      if (!bytes) throw changed_while_read(file);
      return *bytes;
    };
    const std::string end = tail(trailer);
    if (std::ssize(end) != trailer || !end.ends_with("PAR1")) return open(file);
    uint32_t length = 0;
    std::memcpy(&length, end.data(), sizeof length);
    const std::string footer = tail(length + trailer);
    const std::filesystem::path copy = new_file();
    std::ofstream sparse(copy, std::ios::binary);
    (sparse << "PAR1").seekp(file.size - std::ssize(footer));
    if (!(sparse << footer << std::flush))
      throw failed(fmt("can't write {}", copy.string()), "make room there, or set TMPDIR");
    return copy;
  }

  std::string place_of(const Part& file) const override { return file.name; }

  void release(const Part& file) override {
    if (const auto copy = copies_.extract(file.name)) remove(copy.mapped());
  }

  bool is_remote() const override { return true; }
  void confirm(const Part& /*file*/) override {}  // each copy is of the version that was listed

 private:
  std::vector<clients::s3::Object> matching(const std::string& glob) {
    const size_t wildcard = glob.find_first_of(wildcards);
    // One file needs no right to list the bucket.
    if (wildcard == std::string::npos) {
      if (const auto object = bucket_->find(glob)) return {*object};
    }
    std::string prefix = glob.substr(0, wildcard);
    if (prefix == "." || prefix.ends_with("/.")) prefix.pop_back();  // MinIO refuses it
    std::vector<clients::s3::Object> objects = bucket_->list(prefix);
    if (const auto exact = std::ranges::find(objects, glob, &clients::s3::Object::key);
        exact != objects.end() && exact->size > 0)
      return {*exact};
    const std::string folder = glob.ends_with('/') ? glob : glob + "/";
    if (std::ranges::any_of(objects,
                            [&](const clients::s3::Object& object) { return object.key.starts_with(folder); })) {
      throw failed(fmt("{}{} is not a file", root_, glob),
                   "for the files in a folder, end `path` in /*.csv or the like");
    }
    const Names wanted = folders_of(glob);
    std::erase_if(objects, [&](const clients::s3::Object& object) { return !matches(wanted, folders_of(object.key)); });
    return objects;
  }

  std::filesystem::path new_file() {
    if (!folder_) folder_.emplace();
    return folder_->path() / std::to_string(++fetched_);
  }

  const project::Source& source_;
  std::string root_;  // "s3://bucket/"
  std::optional<clients::s3::Bucket> bucket_;
  std::optional<TemporaryFolder> folder_;
  std::map<std::string, std::filesystem::path> copies_;
  int64_t fetched_ = 0;
};

}  // namespace

std::unique_ptr<FileStore> s3_store(const project::Source& source) {
  return std::make_unique<S3Store>(source);
}

}  // namespace granary::sources
