#pragma once

#include "sources/connector.hpp"

namespace granary::sources {

std::unique_ptr<Connector> connect_http(const project::Source& source);

}  // namespace granary::sources
