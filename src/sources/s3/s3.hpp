#pragma once

#include "sources/files/store.hpp"

namespace granary::sources {

constexpr std::string_view s3_scheme = "s3://";

// For one path that starts with s3_scheme. Files are fetched to a temporary folder as they are opened.
std::unique_ptr<FileStore> s3_store(const project::Source& source);

}  // namespace granary::sources
