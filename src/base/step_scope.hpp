#pragma once

#include <chrono>

#include "base/step.hpp"

namespace granary {

// Times a step, and tells the listener of it.
class StepScope {
 public:
  StepScope(Listener& listener, StepResult& result) : listener_(listener), result_(result) {
    listener.step_started(result.name);
  }
  ~StepScope() {
    result_.seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
    listener_.step_ended(result_.name);
  }
  StepScope(const StepScope&) = delete;
  StepScope& operator=(const StepScope&) = delete;

 private:
  Listener& listener_;
  StepResult& result_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace granary
