#pragma once

#include "sources/postgres/catalog.hpp"
#include "sources/postgres/pgoutput.hpp"
#include "sources/postgres/shared_keys.hpp"
#include "sources/postgres/staging_table.hpp"

namespace granary::sources::postgres {

// Lands one table's changes from the log, under the columns that the table has today.
class TableChanges {
 public:
  // `key` is by the source's names, and empty for a table whose rows are known by their content.
  TableChanges(engine::Database& session, const project::SourceTable& table, Relation relation, const Names& key,
               Charset* charset);

  // Before the first change, if nothing has kept rows from sharing a key.
  void watch_for_shared_keys();

  // The columns that the next changes have, of the table or of the partition with this id.
  void describe(uint32_t id, const std::vector<Field>& fields);
  void add(const Message& change, const Commit& commit);
  void truncate(const Commit& commit);

  // After the last change, under the snapshot that they lead up to.
  void leave_out_shared_keys(const LazyConnection& server);

  // Why the changes don't tell all that happened, so that a copy must follow them. Empty if they do.
  const std::string& doubt() const { return doubt_; }
  bool has_unchanged_values() const { return has_unchanged_values_; }

  bool empty() const { return lines_ == 0 || !is_usable_; }
  void hand_over(const Part& part, Sink& sink);

 private:
  struct Layout {
    std::vector<Field> fields;
    std::vector<std::optional<size_t>> cells;  // of each column in a tuple; empty until a change needs them
  };

  // `gain` is what it adds to the number of rows with its key.
  void add_row(Change change, int gain, const Layout& layout, const Tuple& tuple, const Commit& commit);
  void note_key(int gain, const Layout& layout, const Tuple& tuple);
  void match_fields(Layout& layout);
  void give_up(const std::string& doubt);
  StagingTable& staging();

  engine::Database& session_;
  Relation relation_;
  std::vector<Names> aliases_;  // of each column
  std::vector<bool> is_wanted_;
  std::vector<bool> is_key_;
  bool has_key_;
  Charset* charset_;
  std::map<uint32_t, Layout> layouts_;
  std::optional<SharedKeys> shared_keys_;
  sql::Rel left_out_;  // lines
  std::optional<StagingTable> staging_;
  std::vector<Truncation> truncations_;
  int64_t lines_ = 0;
  Tuple filled_;
  std::string unchanged_;
  std::string doubt_;
  bool is_usable_ = true;
  bool has_unchanged_values_ = false;
};

}  // namespace granary::sources::postgres
