#pragma once

#include "compile/tables/refresh.hpp"

namespace granary::warehouse {

// A snapshot's feeds of histories keep their opening balance only where the source has no `changed_at`: a source that
// dates its rows says itself when they began. Also fills in `recorded` and `undated`.
void settle_openings(const compile::Graph& graph, compile::Inputs& inputs);

}  // namespace granary::warehouse
