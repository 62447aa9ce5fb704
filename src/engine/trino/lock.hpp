#pragma once

#include <mutex>
#include <thread>

#include "base/descriptor.hpp"
#include "engine/trino/client.hpp"

namespace granary::engine::trino {

// The right to write: one row of an Iceberg table, whose updates conflict. Its holder renews it. It can be taken over
// once that stops or, on the holder's own machine, as soon as the holder is gone.
class Lock {
 public:
  // Throws an Error of kind InUse if another holds it.
  Lock(const TrinoOptions& options, std::string owner);
  ~Lock();
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;

  // Its last holder didn't say that it had left all in order.
  bool was_taken_over() const { return was_taken_over_; }
  void leave_in_order() { is_in_order_ = true; }

  // True only while it is held. Every write tests it, since a holder that was paused can't know that it has lost it.
  std::string condition() const;

  // For work on its table, which a renewal would conflict with.
  std::unique_lock<std::mutex> pause() { return std::unique_lock(mutex_); }

 private:
  bool try_to_take();
  Row look();
  bool update(const std::string& assignments, const std::string& where);
  void renew(const std::stop_token& stop);

  const TrinoOptions& options_;
  std::string owner_;
  std::string table_;
  Client client_;
  Descriptor presence_;
  bool was_taken_over_ = false;
  bool is_in_order_ = false;
  std::mutex mutex_;
  std::jthread renewer_;
};

}  // namespace granary::engine::trino
