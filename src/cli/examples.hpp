#pragma once

#include <string_view>
#include <vector>

namespace granary::cli {

struct ExampleFile {
  std::string_view example;  // its folder under examples/
  std::string_view path;     // within that
  std::string_view content;
};

// Generated from examples/ by cmake/embed_examples.cmake.
std::vector<ExampleFile> example_files();

}  // namespace granary::cli
