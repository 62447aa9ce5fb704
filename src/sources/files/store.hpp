#pragma once

#include "sources/connector.hpp"

namespace granary::sources {

// Where a table's files lie: on this machine, or in a bucket.
class FileStore {
 public:
  virtual ~FileStore() = default;

  // The name, stamp and size of each file that a path or a glob matches, by name.
  virtual std::vector<Part> list(const std::string& path) = 0;

  // The file on this machine. It lasts until release(), or as long as the store.
  virtual std::filesystem::path open(const Part& file) = 0;
  virtual void release(const Part& file) = 0;

  // Like open() for a Parquet file, but it may hold no more than the footer, which describes the rest.
  virtual std::filesystem::path open_footer(const Part& file) { return open(file); }

  // An absolute path, or an s3:// URL.
  virtual std::string place_of(const Part& file) const = 0;

  // Whether open() has to fetch the whole file.
  virtual bool is_remote() const = 0;

  // Throws changed_while_read() if what was opened is not what was listed.
  virtual void confirm(const Part& file) = 0;
};

// Relative paths start from `folder`.
std::unique_ptr<FileStore> local_store(const std::filesystem::path& folder);

constexpr std::string_view wildcards = "*?[";

// As a glob that matches only itself.
std::string glob_escaped(const std::filesystem::path& path);

// Whether one step of a glob, such as `*.csv` or `**`, takes a file or a folder of this name. What editors, copying
// programs and Spark leave beside the real files is taken only by a step that starts as its name does.
bool glob_takes(const std::string& step, const std::string& name, bool is_folder);

Error changed_while_read(const Part& file);

}  // namespace granary::sources
