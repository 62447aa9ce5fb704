#pragma once

namespace granary::cli {

constexpr int interrupted_status = 130;

// Turns SIGINT and SIGTERM into request_interrupt(). Call it before any other thread starts.
void watch_signals();

}  // namespace granary::cli
