#pragma once

#include <string_view>
#include <vector>

namespace granary::server {

struct PageFile {
  std::string_view path;  // "/index.html"
  std::string_view content_type;
  std::string_view content;
};

// The files of web/, as built. cmake/page.cmake writes the definition.
std::vector<PageFile> page_files();

}  // namespace granary::server
