#pragma once

#include "engine/trino/trino.hpp"
#include "project/cluster.hpp"

namespace granary::runtime {

// In a folder or a bucket. Each warehouse has a part of its own there.
std::shared_ptr<engine::LandingZone> landing_of(const project::Cluster& cluster);

}  // namespace granary::runtime
