#include "clients/s3/bucket.hpp"
#include "publish/shelf.hpp"

// S3 has no links. A stable path is a copy made by the server, and is labelled with the name of its file.
namespace granary::publish {
namespace {

class BucketShelf final : public Shelf {
 public:
  BucketShelf(const project::Source& server, const std::string& place)
      : bucket_(server, place.substr(0, place.find('/'))), root_(place.substr(place.find('/') + 1)) {}

  std::optional<std::string> manifest() override { return bucket_.get(root_ + manifest_path); }

  std::map<std::string, std::string> files() override {
    std::map<std::string, std::string> stamps;
    for (const clients::s3::Object& object : bucket_.list(key_of(""))) {
      stamps[object.key.substr(key_of("").size())] = object.etag;
      sizes_[object.key] = object.size;
    }
    return stamps;
  }

  void store(const std::filesystem::path& written, const std::string& name) override {
    bucket_.upload(written, key_of(name));
    sizes_[key_of(name)] = static_cast<int64_t>(file_size(written));
  }

  void discard(const std::string& name) override { bucket_.remove(key_of(name)); }

  Sight look(const std::string& path) override {
    const std::optional<clients::s3::Object> object = bucket_.find(root_ + path);
    if (!object) return {};
    return {.is_foreign = object->label.empty(), .file = percent_decoded(object->label), .stamp = object->etag};
  }

  std::optional<std::filesystem::path> fetch(const std::string& path, const std::filesystem::path& spare) override {
    const std::optional<clients::s3::Object> object = bucket_.find(root_ + path);
    return object && bucket_.download(*object, spare) ? std::optional(spare) : std::nullopt;
  }

  void withdraw(const std::string& path) override { bucket_.remove(root_ + path); }

  void present(const std::string& manifest, const Showing& all, const Names& stale) override {
    bucket_.put(root_ + manifest_path, manifest);
    for (const std::string& path : stale) {
      const std::string key = key_of(all.at(path));
      bucket_.copy({.key = key, .size = sizes_.at(key)}, root_ + path, percent_encoded(all.at(path)));
    }
  }

 private:
  std::string key_of(const std::string& name) const { return root_ + files_folder + name; }

  clients::s3::Bucket bucket_;
  std::string root_;  // empty, or ends in a slash
  std::map<std::string, int64_t> sizes_;
};

}  // namespace

std::unique_ptr<Shelf> bucket_shelf(const project::Target& target) {
  return std::make_unique<BucketShelf>(target.server, target.path.substr(project::s3_scheme.size()) + "/");
}

}  // namespace granary::publish
