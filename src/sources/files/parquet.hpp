#pragma once

#include "base/temporary_folder.hpp"
#include "sources/files/parquet_footer.hpp"
#include "sources/files/store.hpp"

namespace granary::sources {

// Files that are equal in this can share a scan.
struct ParquetShape {
  sql::Columns described;  // by the engine
  sql::Columns columns;    // as a sink takes them
  // For the columns that are read raw, by their quoted names: ExactColumn::steps.
  std::map<std::string, Names> steps;

  bool operator==(const ParquetShape&) const = default;
};

// Parquet is read by an engine: by the cluster where that reaches the files, and otherwise by DuckDB. The reader must
// outlive its scans.
class ParquetReader {
 public:
  ParquetReader(engine::Database& session, FileStore& store, const project::Source& source,
                const project::SourceTable& table)
      : session_(session), store_(store), source_(source), table_(table) {}

  // Whether its rows may not have to pass through this process.
  bool may_stay(const Part& file) const;

  ParquetShape shape_of(const Part& file);

  // Of files that all have this shape. After its columns come part_column and line_column.
  sql::Rel rows(std::span<const Part> files, const ParquetShape& shape);

 private:
  std::vector<ParquetFooter::Leaf> lossy_leaves(const Part& file, const ParquetFooter& footer,
                                                ParquetShape& shape) const;
  void read_exactly(const Part& file, const ParquetFooter& footer, std::vector<ParquetFooter::Leaf> leaves,
                    ParquetShape& shape);
  std::filesystem::path new_file();
  sql::Rel rows_in_place(std::span<const Part> files, const sql::Columns& columns);
  std::string numbered_rows(std::span<const Part> files, const sql::Columns& columns);
  std::string scan_of(std::span<const Part> files);

  engine::Database& session_;
  FileStore& store_;
  const project::Source& source_;
  const project::SourceTable& table_;
  std::map<std::string, int64_t> row_counts_;  // of those that may stay
  std::optional<TemporaryFolder> folder_;
  int64_t files_made_ = 0;
  std::map<std::string, std::filesystem::path> raw_copies_;
};

}  // namespace granary::sources
