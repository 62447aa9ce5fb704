#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace granary::sources::postgres {

// A byte of the server's log.
using Lsn = uint64_t;

Lsn lsn_from_text(const std::string& text);
std::string lsn_text(Lsn lsn);

struct Commit {
  Lsn lsn = 0;
  int64_t time = 0;

  bool operator==(const Commit&) const = default;
};

// How far one table has been collected, and what must be as it was for the log to go on from there.
struct Position {
  Lsn lsn = 0;             // all that committed before it is collected
  std::vector<Lsn> ahead;  // and so are these commits, which became visible before one that precedes them
  Commit last;             // that changed the table. A server that replays another in its place has been restored.
  std::string slot;        // and publication
  uint32_t table = 0;
  std::string server;                // its identity and timeline, and the database
  std::string publication;           // changes with any alteration of it
  std::string membership;            // changes when the table leaves the publication and returns
  std::string shape;                 // changes with whatever alters rows and sends no change
  std::vector<uint32_t> partitions;  // that are published one by one, in place of the table
  uint32_t unique_index = 0;         // that keeps rows from sharing a key, if one does

  bool has_collected(Lsn commit) const;
  std::vector<uint32_t> published() const;  // the table and its `partitions`

  // As a Standing holds it.
  std::string text() const;
  static std::optional<Position> from_text(const std::string& text);
};

// The transactions that a session's snapshot sees.
class Snapshot {
 public:
  // From txid_current_snapshot().
  explicit Snapshot(const std::string& text);

  // Of one that has committed.
  bool sees(uint32_t transaction) const;

  const std::string& text() const { return text_; }
  uint64_t oldest() const { return oldest_; }                        // it sees all before this one
  uint64_t next() const { return next_; }                            // and none from this one on
  const std::vector<uint32_t>& running() const { return running_; }  // between those. A standby lists none.

 private:
  std::string text_;
  uint64_t oldest_ = 0;
  uint64_t next_ = 0;
  std::vector<uint32_t> running_;
};

}  // namespace granary::sources::postgres
