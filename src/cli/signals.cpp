#include "cli/signals.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

#include "base/interrupt.hpp"

namespace granary::cli {
namespace {

constexpr timespec repeat_period{.tv_sec = 0, .tv_nsec = 20'000'000};
constexpr std::chrono::seconds patience{5};

std::atomic<int> forced_status = interrupted_status;

void watch(sigset_t signals) {
  int received = 0;
  sigwait(&signals, &received);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  request_interrupt();
  while (sigtimedwait(&signals, nullptr, &repeat_period) < 0 && std::chrono::steady_clock::now() < deadline) {
    request_interrupt();
  }
  // A second signal, or work that is stuck, as on a full pipe. Every commit is atomic, so nothing is lost.
  _exit(forced_status);
}

}  // namespace

void watch_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(watch, signals).detach();
}

void expect_signal() {
  forced_status = 0;
}

}  // namespace granary::cli
