#pragma once

#include "operations/operations.hpp"

namespace granary::operations {

// Writes the warehouse as it is at one moment to `file`, an absolute path. The file is whole and on disk before it
// takes that name.
void back_up(const runtime::Context& context, const std::filesystem::path& file, bool overwrite);

}  // namespace granary::operations
