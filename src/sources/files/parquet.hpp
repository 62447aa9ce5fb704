#pragma once

#include "engine/database.hpp"
#include "sources/files/store.hpp"

namespace granary::sources {

// Parquet is read by an engine: by the cluster where that reaches the files, and otherwise by DuckDB.
class ParquetReader {
 public:
  ParquetReader(engine::Database& session, FileStore& store, const project::Source& source)
      : session_(session), store_(store), source_(source) {}

  // Whether its rows may not have to pass through this process.
  bool may_stay(const Part& file) const;

  sql::Columns columns(const Part& file);

  // Of files that all have these columns. After them come part_column and line_column.
  sql::Rel rows(std::span<const Part> files, const sql::Columns& columns);

 private:
  sql::Rel rows_in_place(std::span<const Part> files, const sql::Columns& columns);
  std::string scan_of(std::span<const Part> files);

  engine::Database& session_;
  FileStore& store_;
  const project::Source& source_;
  std::map<std::string, int64_t> row_counts_;  // of those that may stay
};

}  // namespace granary::sources
