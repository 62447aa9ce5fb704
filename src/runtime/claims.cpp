#include "runtime/claims.hpp"

#include <algorithm>

#include "base/interrupt.hpp"

namespace granary::runtime {

Demand editing_states_of(const std::vector<sql::TableName>& tables) {
  Demand demand;
  for (const sql::TableName& table : tables) demand.writes.insert("state of " + table.text());
  return demand;
}

bool overlap(const TableKeys& some, const TableKeys& others) {
  return std::ranges::any_of(some, [&](const std::string& table) { return others.contains(table); });
}

bool conflicts(const Demand& demand, const Claims::Held& held) {
  return std::ranges::any_of(held, [&](const Demand& other) {
    return overlap(demand.writes, other.writes) || overlap(demand.writes, other.reads) ||
           overlap(demand.reads, other.writes);
  });
}

Claims::Claim Claims::await(const Demand& demand) {
  return await([&](const Held& held) { return conflicts(demand, held) ? std::nullopt : std::optional(demand); });
}

Claims::Claim Claims::await(const std::function<std::optional<Demand>(const Held&)>& choose) {
  std::unique_lock lock(mutex_);
  std::optional<Demand> demand;
  // An interrupt ends the holders' work, and so wakes those who wait.
  while (!(demand = choose(held_))) {
    released_.wait(lock);
    throw_if_interrupted();
  }
  const auto entry = held_.insert(held_.end(), std::move(*demand));
  lock.unlock();
  return {&*entry, [this, entry](const Demand* /*held*/) {
            const std::scoped_lock releasing(mutex_);
            held_.erase(entry);
            released_.notify_all();
          }};
}

TableKeys Claims::followed() const {
  const std::scoped_lock lock(mutex_);
  TableKeys tables;
  for (const Demand& demand : held_) tables.insert(demand.follows.begin(), demand.follows.end());
  return tables;
}

}  // namespace granary::runtime
