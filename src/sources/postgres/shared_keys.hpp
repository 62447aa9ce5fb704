#pragma once

#include "engine/scratch_writer.hpp"
#include "sources/postgres/client.hpp"

namespace granary::sources::postgres {

// Where no unique index holds the key at every moment, the delete of a row need not be the end of its key. Counting
// back from the rows that a key has now shows whether it ever had two.
class SharedKeys {
 public:
  // `table` is SQL.
  SharedKeys(engine::Database& session, std::string table, Names key);

  // `gain` is what the change on this line adds to the number of rows with these values.
  void note(int64_t line, const Names& values, int gain);

  // The lines after `truncated`, as line_column, of the keys that both lost a row and had two. Null if there are none.
  sql::Rel doubtful_lines(const LazyConnection& server, int64_t truncated);

 private:
  std::vector<size_t> shared_among(Connection& server, std::span<const engine::Row> keys) const;

  engine::Database& session_;
  std::string table_;
  Names key_;
  engine::ScratchWriter notes_;
  bool has_losses_ = false;
};

}  // namespace granary::sources::postgres
