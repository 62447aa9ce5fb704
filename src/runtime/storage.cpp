#include "runtime/storage.hpp"

#include "base/file_stamp.hpp"
#include "runtime/cluster.hpp"

namespace granary::runtime {
namespace {

namespace fs = std::filesystem;

engine::Turn turn_for(const Context& context, Access access) {
  return {access > Access::Read, [&listener = context.listener] {
            listener.warn("warehouse", "waiting for `granary serve` to finish what it is doing");
          }};
}

class FileStorage final : public Storage {
 public:
  explicit FileStorage(const project::Project& project) : file_(project.warehouse) {}

  std::unique_ptr<engine::Database> open(const Context& context, Access access) const override {
    if (context.served != nullptr) return context.served->open(turn_for(context, access));
    if (const auto served = engine::Instance::reach(file_)) return served->open(turn_for(context, access));
    engine::DuckDbOptions options = engine_options(context.project);
    if (access == Access::Write) create_directories(file_.parent_path());
    if (exists(file_) || access == Access::Write) options.file = file_;
    options.read_only = access != Access::Write;
    return engine::open_duckdb(options);
  }

  std::optional<fs::path> file() const override { return file_; }

  // The file itself is replaced by a restore. Devices' numbers and machines' names change as containers start.
  Place place() const override {
    const fs::path real = weakly_canonical(file_);
    const std::string folder = digest(fmt("{} {}", inode_of(real.parent_path()), exists(notice_of_move(real))));
    return {folder / real.filename(), file_};
  }

  bool is_at(const Place& home) const override {
    const fs::path here = place().id;
    const fs::path there = home.id;
    // The file may have been renamed, and is then not a copy beside the original.
    return here == there || (here.parent_path() == there.parent_path() &&
                             !exists(weakly_canonical(file_).replace_filename(there.filename())));
  }

  std::string address() const override { return file_; }
  fs::path meeting_place() const override { return file_; }

 private:
  fs::path file_;
};

class ClusterStorage final : public Storage {
 public:
  explicit ClusterStorage(const project::Project& project) : project_(project), cluster_(project.cluster.value()) {}

  std::unique_ptr<engine::Database> open(const Context& context, Access access) const override {
    engine::TrinoOptions options = trino_options(project_);
    options.locks = access > Access::Read;
    options.creates = access == Access::Write;
    // A server on this machine lets go of its change logs for the turn.
    const auto served = options.locks && context.served == nullptr ? engine::Instance::reach(meeting_place()) : nullptr;
    if (served) options.turn = served->open(turn_for(context, access));
    return engine::open_trino(std::move(options));
  }

  std::optional<fs::path> file() const override { return std::nullopt; }

  Place place() const override {
    return {digest(fmt("{}\n{}\n{}", cluster_.catalog, cluster_.prefix, cluster_.landing)),
            fmt("{}.{}* on Trino", cluster_.catalog, cluster_.prefix)};
  }

  bool is_at(const Place& home) const override { return place().id == home.id; }
  std::string address() const override { return place().path + cluster_.server.url.value; }
  fs::path meeting_place() const override { return project_.folder; }

 private:
  const project::Project& project_;
  const project::Cluster& cluster_;
};

}  // namespace

std::unique_ptr<Storage> storage_of(const project::Project& project) {
  if (project.cluster) return std::make_unique<ClusterStorage>(project);
  return std::make_unique<FileStorage>(project);
}

engine::DuckDbOptions engine_options(const project::Project& project) {
  return {.memory_limit = project.memory_limit, .threads = project.threads};
}

}  // namespace granary::runtime
