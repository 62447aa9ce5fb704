#include "base/interrupt.hpp"

#include <atomic>
#include <mutex>
#include <thread>

namespace granary {
namespace {

struct Registry {
  std::atomic<bool> requested = false;
  std::mutex mutex;
  std::list<std::function<void()>> hooks;
};

Registry& registry() {
  // Never destroyed: a signal may arrive while the process exits.
  static auto* const instance = new Registry;
  return *instance;
}

}  // namespace

void request_interrupt() {
  registry().requested = true;
  const std::scoped_lock lock(registry().mutex);
  for (const auto& cancel : registry().hooks) cancel();
}

void throw_if_interrupted() {
  if (registry().requested) throw Interrupted();
}

bool wait_until(std::chrono::milliseconds longest, const std::function<bool()>& holds) {
  constexpr std::chrono::milliseconds pause{20};
  const auto deadline = std::chrono::steady_clock::now() + longest;
  while (!holds()) {
    throw_if_interrupted();
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

InterruptHook::InterruptHook(std::function<void()> cancel) {
  const std::scoped_lock lock(registry().mutex);
  entry_ = registry().hooks.insert(registry().hooks.end(), std::move(cancel));
}

InterruptHook::~InterruptHook() {
  const std::scoped_lock lock(registry().mutex);
  registry().hooks.erase(entry_);
}

}  // namespace granary
