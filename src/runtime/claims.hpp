#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <optional>
#include <set>
#include <string>

#include "sql/schema.hpp"

namespace granary::runtime {

// Tables, by catalog::key_of().
using TableKeys = std::set<std::string>;

// What one piece of work needs of the tables while it lasts.
struct Demand {
  TableKeys writes;   // no other may write them or read them
  TableKeys reads;    // no other may write them
  TableKeys follows;  // others may write them, but their past must be kept
  bool is_brief = true;
};

// Keeps the sessions of a runtime out of each other's way. Each takes all that it needs at once.
class Claims {
 public:
  using Held = std::list<Demand>;

  // It lasts as long as the result.
  using Claim = std::shared_ptr<const Demand>;

  // Waits until nothing that is held conflicts.
  Claim await(const Demand& demand);

  // For a demand that depends on what others hold. While `choose` gives none, it is asked again at each release.
  Claim await(const std::function<std::optional<Demand>(const Held&)>& choose);

  TableKeys followed() const;

 private:
  mutable std::mutex mutex_;
  std::condition_variable released_;
  Held held_;
};

// For a change to source tables' states, from reading them to its commit. It keeps out only other such changes.
Demand editing_states_of(const std::vector<sql::TableName>& tables);

bool overlap(const TableKeys& some, const TableKeys& others);
bool conflicts(const Demand& demand, const Claims::Held& held);

}  // namespace granary::runtime
