#include "runtime/landing_zone.hpp"

#include <algorithm>

#include "base/temporary_folder.hpp"
#include "clients/s3/bucket.hpp"

namespace granary::runtime {
namespace {

namespace fs = std::filesystem;
using Write = std::function<void(const fs::path&)>;

class FolderLanding final : public engine::LandingZone {
 public:
  explicit FolderLanding(const fs::path& root) : root_(root.lexically_normal()) {}

  std::string put(const std::string& name, const std::string& file, const Write& write) override {
    std::error_code error;
    if (create_directories(root_ / name, error); error)
      throw failed(fmt("can't write in {}: {}", root_.string(), error.message()), "check the warehouse's `landing`");
    write(root_ / name / file);
    return "file://" + (root_ / name).string();
  }

  Names names() override {
    Names found;
    std::error_code missing;
    for (const fs::directory_entry& entry : fs::directory_iterator(root_, missing))
      found.push_back(entry.path().filename());
    return found;
  }

  void remove(const std::string& name) override {
    if (is_directory(root_)) remove_all(root_ / name);
  }

  bool is_near(const std::string& file, const std::string& /*s3_endpoint*/) const override {
    return file.starts_with('/');
  }

 private:
  fs::path root_;
};

class BucketLanding final : public engine::LandingZone {
 public:
  BucketLanding(project::Source server, const std::string& place)
      : server_(std::move(server)),
        bucket_(place.substr(0, place.find('/'))),
        root_(place.substr(place.find('/') + 1) + "/") {}

  std::string put(const std::string& name, const std::string& file, const Write& write) override {
    const TemporaryFolder folder;
    write(folder.path() / "rows");
    bucket().upload(folder.path() / "rows", fmt("{}{}/{}", root_, name, file));
    return fmt("{}{}/{}{}", project::s3_scheme, bucket_, root_, name);
  }

  Names names() override {
    Names found;
    for (const clients::s3::Object& object : bucket().list(root_))
      found.push_back(fs::path(object.key).parent_path().filename());
    found.erase(std::ranges::unique(found).begin(), found.end());
    return found;
  }

  void remove(const std::string& name) override {
    clients::s3::Bucket files = bucket();
    for (const clients::s3::Object& object : files.list(root_ + name + "/")) files.remove(object.key);
  }

  bool is_near(const std::string& file, const std::string& s3_endpoint) const override {
    return file.starts_with(project::s3_scheme) && s3_endpoint == server_.s3.endpoint;
  }

 private:
  // One for each use, as several threads land at once.
  clients::s3::Bucket bucket() const { return {server_, bucket_}; }

  project::Source server_;
  std::string bucket_;
  std::string root_;
};

}  // namespace

std::shared_ptr<engine::LandingZone> landing_of(const project::Cluster& cluster) {
  const std::string place = fmt("{}/{}_{}granary", cluster.landing, cluster.catalog, cluster.prefix);
  if (!place.starts_with(project::s3_scheme)) return std::make_shared<FolderLanding>(place);
  return std::make_shared<BucketLanding>(cluster.server, place.substr(project::s3_scheme.size()));
}

}  // namespace granary::runtime
