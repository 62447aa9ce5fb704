#pragma once

#include "sources/connector.hpp"

namespace granary::sources {

std::unique_ptr<Connector> connect_files(const std::filesystem::path& folder, const project::Source& source,
                                         engine::Database& session);

}  // namespace granary::sources
