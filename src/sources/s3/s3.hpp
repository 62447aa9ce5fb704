#pragma once

#include "sources/files/store.hpp"

namespace granary::sources {

// For one path that starts with s3://. Files are fetched to a temporary folder as they are opened.
std::unique_ptr<FileStore> s3_store(const project::Source& source);

}  // namespace granary::sources
