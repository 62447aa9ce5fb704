#pragma once

#include "project/settings.hpp"

// Each reads one entry of its section. What one model says of another is checked later, in references.hpp.
namespace granary::project {

Model read_ods(const Setting& entry, const std::filesystem::path& folder);
Model read_dimension(const Setting& entry, const std::filesystem::path& folder);
Model read_fact(const Setting& entry, const std::filesystem::path& folder);
Model read_mart(const Setting& entry, const std::filesystem::path& folder);

}  // namespace granary::project
