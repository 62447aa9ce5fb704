#include "base/interrupt.hpp"

#include <atomic>
#include <mutex>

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

InterruptHook::InterruptHook(std::function<void()> cancel) {
  const std::scoped_lock lock(registry().mutex);
  entry_ = registry().hooks.insert(registry().hooks.end(), std::move(cancel));
}

InterruptHook::~InterruptHook() {
  const std::scoped_lock lock(registry().mutex);
  registry().hooks.erase(entry_);
}

}  // namespace granary
