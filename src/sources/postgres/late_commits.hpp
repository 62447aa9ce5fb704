#pragma once

#include <set>

#include "sources/connector.hpp"
#include "sources/postgres/client.hpp"
#include "sources/postgres/position.hpp"

namespace granary::sources::postgres {

// Where rows may have committed behind a watermark.
struct LateRows {
  std::optional<Comparison> bound;  // none for anywhere
  std::string is_recent;            // a condition on a table's system columns, which holds for all of them
};

// The transactions that a snapshot doesn't see, as far as any user can tell.
//
// One of them can commit a row that is stamped before those that the snapshot has. But it began after the collect
// before the one that first met it, so its stamps are at or past the bound that this one was given, whether they are
// times, days or serial numbers. A table remembers that bound for as long as the transaction is open, and reads from
// it.
class OpenTransactions {
 public:
  // Just after the snapshot is taken.
  OpenTransactions(Connection& connection, Snapshot snapshot);

  // Since the collect that left this memory, which it brings up to date. `bound` is none for a read of the whole table.
  std::optional<LateRows> late_rows(const std::optional<Comparison>& bound, Memory& memory) const;

 private:
  struct Hold;

  std::vector<Hold> carried_on(const std::vector<Hold>& holds, const Hold& fresh) const;

  Snapshot snapshot_;
  bool is_standby_ = false;
  std::set<std::string> sessions_;
  std::set<std::string> prepared_;
  std::optional<uint64_t> unnamed_before_;  // others are known only to have ids below this
};

}  // namespace granary::sources::postgres
