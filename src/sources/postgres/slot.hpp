#pragma once

#include "sources/postgres/client.hpp"
#include "sources/postgres/position.hpp"

namespace granary::sources::postgres {

// The replication slot that the server keeps for one source of one warehouse. Where the server isn't set up, an error
// gives the statement or setting that mends it.
class Slot {
 public:
  Slot(Connection& connection, std::string name) : connection_(connection), name_(std::move(name)) {}

  const std::string& name() const { return name_; }

  void require_logical_decoding();

  // Throws if there is such a slot, and it seems to be another reader's: its publication is not just of these tables.
  void require_unused(const std::vector<uint32_t>& tables);

  // From where the slot can stream. None if it is missing or no longer whole.
  std::optional<Lsn> confirmed();
  std::optional<int64_t> retained_bytes();

  // In place of any that there is.
  Lsn create();
  void drop();

  // Until those that are writing now have ended: they may have changed a table before it was published.
  void await_open_transactions();

  // Starts `stream` on the slot. A process that was killed may hold it for a moment more.
  void start(Connection& stream, Lsn from);

 private:
  void when_free(const std::function<void()>& use);

  Connection& connection_;
  std::string name_;
};

}  // namespace granary::sources::postgres
