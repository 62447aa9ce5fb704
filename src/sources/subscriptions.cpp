#include "sources/subscriptions.hpp"

namespace granary::sources {

std::unique_ptr<Subscription> Subscriptions::take(const std::string& source) {
  const std::scoped_lock lock(mutex_);
  const auto entry = open_.extract(source);
  return entry ? std::move(entry.mapped()) : nullptr;
}

void Subscriptions::keep(const std::string& source, std::unique_ptr<Subscription> subscription) {
  const std::scoped_lock lock(mutex_);
  open_[source] = std::move(subscription);
}

}  // namespace granary::sources
