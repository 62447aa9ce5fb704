#pragma once

namespace granary::cli {

constexpr int interrupted_status = 130;

// Turns SIGINT and SIGTERM into request_interrupt(). Call it before any other thread starts.
void watch_signals();

// For a command whose ordinary end is a signal: its status is 0 even if it has to be cut short.
void expect_signal();

}  // namespace granary::cli
