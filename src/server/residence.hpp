#pragma once

#include <mutex>

#include "runtime/runtime.hpp"

namespace granary::server {

// Keeps a runtime open from one run to the next, for any thread.
class Residence {
 public:
  explicit Residence(const runtime::Context& context) : context_(context) {}

  // Gives `work` a session, which has the latest catalog. One thread's calls should pass the same `session`, where it
  // is kept between them; it must be dropped before this is.
  void run(std::unique_ptr<runtime::Runtime>& session, Instant clock,
           const std::function<void(runtime::Runtime&)>& work);

 private:
  void enter(std::unique_ptr<runtime::Runtime>& session, Instant clock);
  void leave(std::unique_ptr<runtime::Runtime>& session);

  runtime::Context context_;
  std::mutex mutex_;
  std::unique_ptr<runtime::Runtime> first_;
  int runs_ = 0;  // going on
};

}  // namespace granary::server
