#pragma once

#include "sources/mysql/column.hpp"

namespace granary::sources::mysql {

// A transaction can stamp a row and commit much later. The server shows a plain user no transactions, but it does show
// their rows. So a table remembers the lowest watermark among the rows that its snapshot lacked, and reads from there.
class LateCommits {
 public:
  // For those rows, if the collect that left this memory found any.
  static std::optional<std::string> condition(const Memory& memory, const std::vector<Column>& columns);

  // Only of a table, and not a view or a query, is it sure that a row that reads differently has been changed.
  LateCommits(const Request& request, const std::vector<Column>& columns, const Names& key, bool is_table);

  // `range` follows FROM, and has `count` rows under the snapshot.
  void remember(Connection& snapshot, Connection& uncommitted, const std::string& range, int64_t count,
                const std::string& subject) const;

 private:
  Memory& memory_;
  const Column* mark_;    // null if it is not of a type that narrows a read
  std::string checksum_;  // of a row
};

}  // namespace granary::sources::mysql
