#include "warehouse/backup.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "publish/disk.hpp"
#include "sql/print.hpp"
#include "warehouse/warehouse.hpp"

namespace granary::warehouse {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view catalog_prefix = "_backup_";

fs::path log_of(const fs::path& file) {
  return file.string() + ".wal";
}

void require_free(const fs::path& file, const fs::path& warehouse, bool overwrite) {
  const fs::path place = weakly_canonical(file);
  const fs::path own = weakly_canonical(warehouse);
  if (place == own || place == log_of(own))
    throw invalid({}, file.string() + " is the warehouse itself", "name another file, best on another disk");
  if (!file.has_filename() || is_directory(file))
    throw invalid({}, file.string() + " is a folder",
                  fmt("name a file, such as {}", (file / "backup.duckdb").string()));
  if (exists(file) && !is_regular_file(file))
    throw invalid({}, file.string() + " is not an ordinary file", "name a file, and send that on afterwards");
  if (exists(file) && !overwrite)
    throw invalid({}, file.string() + " exists already", "name a new file, or add --overwrite");
  // DuckDB would replay it onto the backup.
  if (exists(log_of(file))) {
    throw invalid({}, fmt("another program is writing to {}, or was cut off while it did", file.string()),
                  fmt("name another file, or close that program and remove {}", log_of(file).string()));
  }
}

// The folder beside a backup in which it is written. It is locked, so whatever it holds was left by one that was
// killed.
class Workshop {
 public:
  explicit Workshop(const fs::path& file) : folder_(file.string() + ".partial") {
    create_directories(folder_);
    lock_ = open(folder_.c_str(), O_RDONLY | O_CLOEXEC);
    if (flock(lock_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      close(lock_);
      throw Error(Failure::InUse, "another backup is writing " + file.string(), "wait for it, or name another file");
    }
    clear();
  }
  ~Workshop() {
    clear();
    rmdir(folder_.c_str());
    close(lock_);
  }
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;

  const fs::path& folder() const { return folder_; }

 private:
  void clear() const {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_, ignored)) {
      if (entry.path().filename().string().starts_with(catalog_prefix)) remove(entry.path(), ignored);
    }
  }

  fs::path folder_;
  int lock_ = -1;
};

// The engine of `serve` outlives a backup that is killed or interrupted, and would keep its space on the disk.
void detach_abandoned(engine::DuckDb& database) {
  for (const engine::Row& row : database.query_text(
           fmt("SELECT database_name, path FROM duckdb_databases() WHERE database_name ^@ '{}'", catalog_prefix))) {
    if (!fs::exists(row[1].value_or(""))) database.execute_text("DETACH DATABASE IF EXISTS " + row[0].value_or(""));
  }
}

// The copy's own name serves as its catalog's.
void copy_to(engine::DuckDb& database, const fs::path& copy) {
  const std::string catalog = copy.filename();
  const engine::Row original =
      database
          .query_text(
              "SELECT database_name, rtrim(tags['storage_version'], '+') FROM duckdb_databases() "
              "WHERE database_name = current_database()")
          .at(0);
  database.execute_text(fmt("ATTACH {} AS {} (TYPE duckdb, STORAGE_VERSION {})", sql::quote_text(copy.string()),
                            catalog, sql::quote_text(original[1].value_or(""))));
  try {
    // In a session of its own, whose end rolls back. The engine makes several statements of this one.
    database.connect()->execute_text(
        fmt("BEGIN; COPY FROM DATABASE {} TO {}; COMMIT", original[0].value_or(""), catalog));
    database.execute_text("CHECKPOINT " + catalog);
  } catch (const Error&) {
    try {
      database.execute_text("DETACH " + catalog);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first error says why
    }
    throw;
  }
  database.execute_text("DETACH " + catalog);
}

}  // namespace

void back_up(const Context& context, const fs::path& file, bool overwrite) {
  Warehouse warehouse(context, Access::Read);
  warehouse.require_file();
  const auto cannot_write = [&](const std::string& cause) {
    return failed(fmt("can't write {}: {}", file.string(), cause), "check that its folder can be written and has room");
  };
  try {
    require_free(file, context.project.warehouse, overwrite);
    const Workshop workshop(file);
    detach_abandoned(warehouse.database());
    const fs::path copy =
        workshop.folder() / fmt("{}{}_{}", catalog_prefix, getpid(), wall_clock().time_since_epoch().count());
    copy_to(warehouse.database(), copy);
    permissions(copy, status(context.project.warehouse).permissions());
    require_free(file, context.project.warehouse, overwrite);  // again, as the copy may have taken long
    publish::replace_file(copy, file);
  } catch (const fs::filesystem_error& error) {
    throw cannot_write(error.code().message());
  } catch (const Error& error) {
    if (error.failure() != Failure::Failed) throw;
    throw cannot_write(error.what());
  }
}

}  // namespace granary::warehouse
