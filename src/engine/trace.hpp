#pragma once

#include <chrono>
#include <cstdio>
#include <string>

namespace granary::engine {

// With GRANARY_TRACE set, each statement and its time go to standard error.
class Trace {
 public:
  explicit Trace(const std::string& statement) : statement_(statement) {}

  ~Trace() {
    static const bool wanted = std::getenv("GRANARY_TRACE") != nullptr;
    if (!wanted) return;
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start_;
    static_cast<void>(std::fprintf(stderr, "-- %.1f ms%s\n%s;\n", taken.count(), note.c_str(), statement_.c_str()));
  }

  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  std::string note;  // follows the time

 private:
  const std::string& statement_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace granary::engine
