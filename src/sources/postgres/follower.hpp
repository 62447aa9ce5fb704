#pragma once

#include <list>

#include "sources/postgres/publication.hpp"
#include "sources/postgres/stream.hpp"
#include "sources/postgres/table_changes.hpp"

namespace granary::sources::postgres {

// One `log` table, in one collect.
struct Followed {
  const project::SourceTable* table = nullptr;
  std::optional<Error> error;
  Relation relation;
  std::optional<Position> from;  // none if the log can't go on from where the table stood
  Position to;
  std::vector<uint32_t> leaves;  // the table, or the partitions that hold its rows
  std::string doubt;             // why it needs a copy, if it has been collected before
  bool has_stranger = false;     // a change came from a partition that is not among those
  std::optional<TableChanges> changes;
  Commit replayed;  // the last that changed it, of those that it had collected
};

// Reads the log up to a snapshot, so that the changes and any copies under that snapshot tell of one moment:
//  1. prepare(): the tables are published, then the slot is there, and then all who wrote before that have ended.
//  2. The caller takes its snapshot, and with it selects log_ends().
//  3. catch_up(): the transactions that the snapshot sees are landed, whole. No other is.
// A failure of either call becomes the error of the tables that it concerns.
class Follower {
 public:
  // `stream` is that of an earlier collect, if there is one. It is replaced unless every table can go on with it.
  Follower(const project::Source& source, Connection& connection, Slot slot, std::optional<Stream>& stream)
      : source_(source),
        connection_(connection),
        slot_(std::move(slot)),
        publication_(connection, slot_.name()),
        stream_(stream) {}

  void prepare(std::span<const Standing> standings, Types& types, engine::Database& engine, Charset* charset);
  Names log_ends() const;
  void catch_up(const Snapshot& snapshot, std::span<const std::string> ends);

  // Under the snapshot. Throws the table's error.
  Followed& followed(const project::SourceTable& table, const LazyConnection& server);

  // It has gone on from the slot, or made it anew.
  bool has_slot() const { return confirmed_ != 0; }

  // From where the slot could stream at prepare().
  Lsn confirmed() const { return confirmed_; }

  // Where the tables stand after catch_up(). None if it failed.
  std::optional<Lsn> reached() const { return reached_; }

 private:
  void attempt(const std::function<void()>& work);
  void for_each_sound(const std::function<void(Followed&)>& work);
  Names publish(Followed& each);
  void unpublish_leavers(std::span<const Standing> standings);
  void resume(std::span<const Standing> standings);
  void find_gaps(std::optional<Lsn> confirmed);
  bool has_other_leaves(const Followed& each);
  Lsn end_of_log(std::span<const std::string> ends);
  std::vector<Lsn> read_up_to(const Snapshot& snapshot, Lsn end);
  void take(const Message& message, const Commit& commit, bool is_seen);
  void take_change(Followed& each, const Message& message, const Commit& commit) const;

  const project::Source& source_;
  Connection& connection_;
  Slot slot_;
  Publication publication_;
  std::optional<Stream>& stream_;
  Lsn confirmed_ = 0;
  std::optional<Lsn> reached_;
  std::list<Followed> tables_;
  std::multimap<uint32_t, Followed*> by_id_;
  std::multimap<uint32_t, Followed*> routes_;  // by each id that their changes may come under
  uint32_t described_ = 0;                     // since the last change
};

}  // namespace granary::sources::postgres
