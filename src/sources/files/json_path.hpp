#pragma once

#include "sources/connector.hpp"

// Dotted paths into JSON: `meta.next`, `data.0.rows`, `data.-1.id`. A name may have dots of its own, as
// "@odata.nextLink" has.
namespace granary::sources {

// What is left of a path below the member or item of this name. None if it leads elsewhere.
std::optional<std::string_view> path_below(std::string_view path, std::string_view name);

// The numbers among its steps.
std::vector<int64_t> indexes_in(std::string_view path);

// How far a path leads.
struct PathEnd {
  const Value* value = nullptr;
  std::string_view rest;  // empty if it leads all the way
};
PathEnd follow_path(const Value& root, std::string_view path);

}  // namespace granary::sources
