#pragma once

#include "sources/files/store.hpp"

namespace granary::sources {

// How a file's content stands to that of one that was read.
enum class Likeness : uint8_t {
  Other,
  Same,
  Grown,
  GrownMidLine,  // so the last line that was read was not whole
};

// Compression plays no part. Unless `may_be_recompressed`, only the bytes as they are stored are compared.
Likeness likeness(FileStore& store, const Part& file, const Part& known, bool may_be_recompressed);

bool is_compressed(const std::string& name);

// The size and the digest of what a file holds, as Part::content has them: by reading it, or as it was read.
std::string read_content(FileStore& store, const Part& file);
std::string content_of(const Part& known);

}  // namespace granary::sources
