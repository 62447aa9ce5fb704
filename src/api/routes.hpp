#pragma once

#include <map>

#include "operations/operations.hpp"

// The JSON documents that the server's GET routes give. They only read the warehouse.
namespace granary::api {

using Parameters = std::multimap<std::string, std::string>;  // of the query string

struct Route {
  std::string path;  // "/api/status"
  // Throws an Error of kind Invalid for a wrong parameter.
  std::string (*answer)(const runtime::Context&, const Parameters&);
};

std::vector<Route> routes();

}  // namespace granary::api
