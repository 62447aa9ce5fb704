#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>

namespace granary::engine {

// The queue of commands that want to write while a server has the warehouse.
class Turns {
 public:
  explicit Turns(std::function<void()> on_wanted) : on_wanted_(std::move(on_wanted)) {}

  // The turn lasts as long as the result. It is null if the caller gave up.
  std::shared_ptr<void> await(const std::function<bool()>& has_given_up);

  bool is_wanted() const;
  void lend();

 private:
  void leave(int64_t ticket);

  std::function<void()> on_wanted_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<int64_t> queue_;
  int64_t last_given_ = 0;
  int64_t lent_through_ = 0;  // later tickets wait for the next lending, so that the server isn't starved
};

}  // namespace granary::engine
