#pragma once

#include "sources/connector.hpp"

namespace granary::sources {

std::unique_ptr<Connector> connect_postgres(const project::Project& project, const project::Source& source,
                                            engine::Database& session, Subscriptions* kept);

}  // namespace granary::sources
