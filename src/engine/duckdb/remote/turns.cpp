#include "engine/duckdb/remote/turns.hpp"

#include "base/interrupt.hpp"

namespace granary::engine {
namespace {

constexpr std::chrono::milliseconds look_up_period{50};

}  // namespace

std::shared_ptr<void> Turns::await(const std::function<bool()>& has_given_up) {
  std::unique_lock lock(mutex_);
  const int64_t ticket = queue_.emplace_back(++last_given_);
  on_wanted_();
  const auto is_mine = [&] { return queue_.front() == ticket && ticket <= lent_through_; };
  bool has_turn = false;
  while (!has_turn && !has_given_up()) has_turn = changed_.wait_for(lock, look_up_period, is_mine);
  lock.unlock();
  std::shared_ptr<void> place(this, [ticket](Turns* turns) { turns->leave(ticket); });
  return has_turn ? place : nullptr;
}

void Turns::leave(int64_t ticket) {
  const std::scoped_lock lock(mutex_);
  std::erase(queue_, ticket);
  changed_.notify_all();
}

bool Turns::is_wanted() const {
  const std::scoped_lock lock(mutex_);
  return !queue_.empty();
}

void Turns::lend() {
  std::unique_lock lock(mutex_);
  lent_through_ = last_given_;
  changed_.notify_all();
  const auto is_back = [&] { return queue_.empty() || queue_.front() > lent_through_; };
  while (!changed_.wait_for(lock, look_up_period, is_back)) throw_if_interrupted();
}

}  // namespace granary::engine
