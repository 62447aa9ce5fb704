#pragma once

#include <array>

#include "history/schema/spelling.hpp"

// What a column's values say for each of two ways to read them.
namespace granary::history {

// Of two readings: a value that only the first allows, one for the second, and one that they read differently.
struct Evidence {
  std::array<engine::Cell, 2> only;
  engine::Cell either;

  void merge(const Evidence& other) {
    for (const size_t i : {0U, 1U}) only[i] = only[i] ? only[i] : other.only[i];
    either = either ? either : other.either;
  }

  std::optional<size_t> verdict() const {
    if (only[0].has_value() == only[1].has_value()) return {};
    return only[0] ? 0 : 1;
  }

  std::string doubt() const {
    return only[0] && only[1] ? fmt("'{}' and '{}' are written in different ways", *only[0], *only[1])
                              : fmt("'{}' can be read in two ways", either.value_or(""));
  }
};

using EvidenceByRead = std::map<int64_t, Evidence>;

Evidence merged(const EvidenceByRead& reads);

// One value against the rest is a slip, and is quarantined. But a new file with nothing on the `known` side may all be
// written the other way, so this throws if it has values that would be misread.
void require_same_way(const TableUpdate& update, const Texts& texts, const EvidenceByRead& reads, size_t known,
                      const std::string& column, const std::string& mend);

}  // namespace granary::history
