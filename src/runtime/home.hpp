#pragma once

#include <filesystem>

#include "engine/engine.hpp"

// A warehouse knows its home. A copy that is opened anywhere else is detached, and leaves alone what it inherited.
namespace granary::runtime {

struct Place {
  std::string id;    // outlasts a rename of the folder, and no copy of it has the same
  std::string path;  // for people

  bool operator==(const Place&) const = default;
};

// None for a warehouse that has yet to take one.
std::optional<Place> stored_home(engine::Engine& engine, const std::vector<sql::TableName>& tables);

// In this warehouse, or in the one that is attached as `catalog`.
sql::Statements save_home(const Place& home, const std::string& catalog = {});

// Makes a DuckDB warehouse's place another, without changing its file, as its home has moved on to a cluster.
void vacate(const std::filesystem::path& file, const Place& new_home);

// The file that it leaves beside the warehouse.
std::filesystem::path notice_of_move(const std::filesystem::path& file);

}  // namespace granary::runtime
