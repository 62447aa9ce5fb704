#pragma once

#include "sources/connector.hpp"

namespace granary::sources {

std::unique_ptr<Connector> connect_sqlite(const std::filesystem::path& folder, const project::Source& source);

}  // namespace granary::sources
