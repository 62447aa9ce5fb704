#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <list>

namespace granary {

// Not an Error, so that no handler of a failed step takes it for one.
class Interrupted : public std::exception {
 public:
  const char* what() const noexcept override { return "interrupted"; }
};

// Asks all work to stop. Call it from an ordinary thread, not a signal handler, and repeat it until the work has
// stopped: a statement that is just starting can miss one call.
void request_interrupt();

// Every loop over unbounded input calls this.
void throw_if_interrupted();

// Asks again and again, and throws at an interrupt. False if it still didn't hold after that long.
bool wait_until(std::chrono::milliseconds longest, const std::function<bool()>& holds);

// While it lives, request_interrupt() calls `cancel`, to break off a call that is blocked in a library.
class InterruptHook {
 public:
  explicit InterruptHook(std::function<void()> cancel);
  ~InterruptHook();
  InterruptHook(const InterruptHook&) = delete;
  InterruptHook& operator=(const InterruptHook&) = delete;

 private:
  std::list<std::function<void()>>::iterator entry_;
};

}  // namespace granary
