#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include "project/target.hpp"

// Where Parquet files lie: in a folder, or in a bucket. Under its root:
//
//   dw/dim_customer.parquet          the stable path of a table, which shows one of the files
//   _granary/files/NAME              a file for each state of a table, never changed once it is there
//   _granary/current/manifest.json   which of those files make up the present load
namespace granary::publish {

inline const std::string files_folder = "_granary/files/";
inline const std::string manifest_path = "_granary/current/manifest.json";

// Stable paths, and the name of the file that each shows.
using Showing = std::map<std::string, std::string>;

class Shelf {
 public:
  virtual ~Shelf() = default;

  virtual std::optional<std::string> manifest() = 0;

  // Each one's name, and a stamp that differs after any write to it.
  virtual std::map<std::string, std::string> files() = 0;
  virtual void store(const std::filesystem::path& written, const std::string& name) = 0;
  virtual void discard(const std::string& name) = 0;

  // What is at a stable path.
  struct Sight {
    bool is_foreign = false;  // something that Granary didn't put there
    std::string file;         // empty for none
    std::string stamp;        // if it is a copy of that file
  };
  virtual Sight look(const std::string& path) = 0;

  // Where the file at this path can be read on this machine, which may be `spare`. None if it is missing.
  virtual std::optional<std::filesystem::path> fetch(const std::string& path, const std::filesystem::path& spare) = 0;

  virtual void withdraw(const std::string& path) = 0;

  // Replaces the manifest at one instant. `stale` are those of `all` that show something else now, in the order in
  // which to change them if that can't be done at the same instant.
  virtual void present(const std::string& manifest, const Showing& all, const Names& stale) = 0;
};

std::unique_ptr<Shelf> folder_shelf(const project::Target& target);
std::unique_ptr<Shelf> bucket_shelf(const project::Target& target);

}  // namespace granary::publish
