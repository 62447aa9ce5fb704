#pragma once

#include <deque>
#include <map>

#include "sources/postgres/pgoutput.hpp"
#include "sources/postgres/side_connection.hpp"
#include "sources/postgres/slot.hpp"

namespace granary::sources::postgres {

// A replication connection. Starting one makes the server decode its log from well before the slot's position, so one
// that is kept can be read again from where the last reading left off.
class Stream {
 public:
  enum class Verdict : uint8_t { Used, PutBack, UsedAndLast, PutBackAndLast };

  explicit Stream(const project::Source& source);

  const std::string& server() const { return server_; }  // its identity and timeline, and the database
  // Whether the server's log reaches a place that an earlier collect got to.
  bool server_has(Lsn lsn) const { return is_started_ || lsn <= end_at_first_; }

  // For a write that may be repeated, outside any snapshot.
  Rows run_aside(const std::string& statements);

  bool is_started() const { return is_started_; }
  void start(Slot& slot, Lsn from);

  // Hands over messages, those that were put back first. Once one is put back, all after it must be.
  void read(const std::function<Verdict(const Message&)>& on_message);

  // The fields of each table, as the messages that were used left them.
  const std::map<uint32_t, std::vector<Field>>& relations() const { return relations_; }

  // The next reading has all commits from here on. None if it can't be read again.
  std::optional<Lsn> position() const;
  void reach(Lsn position) { position_ = position; }

  // Tells the server that all before `safe` is stored.
  void acknowledge(Lsn safe);
  void end() { connection_.end_stream(); }

  // As in a Subscription.
  int descriptor() const { return connection_.socket(); }
  bool attend();

 private:
  void answer(const Message& message);
  void hold(std::string_view bytes, const Message& message);

  Connection connection_;
  SideConnection aside_;
  std::string server_;
  Lsn end_at_first_ = 0;
  bool is_started_ = false;
  std::optional<Lsn> position_;
  std::map<uint32_t, std::vector<Field>> relations_;
  std::deque<std::string> backlog_;
  size_t backlog_bytes_ = 0;
  bool backlog_has_changes_ = false;
  std::chrono::steady_clock::time_point last_heard_ = std::chrono::steady_clock::now();
};

}  // namespace granary::sources::postgres
