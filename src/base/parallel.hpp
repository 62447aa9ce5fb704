#pragma once

#include <cstddef>
#include <functional>

namespace granary {

// Calls task(index, worker) for each index below `count`, on at most `workers` threads of which the caller's is
// worker 0. After an exception no further task starts, and the first one is rethrown.
void for_each_parallel(size_t count, size_t workers, const std::function<void(size_t, size_t)>& task);

}  // namespace granary
