#include "sources/files/parquet.hpp"

#include "sql/print.hpp"

namespace granary::sources {
namespace {

std::string quoted_file(const std::filesystem::path& file) {
  return sql::quote_text(glob_escaped(file));
}

std::string read_parquet(const Names& quoted_files) {
  return fmt("read_parquet([{}], hive_partitioning = false)", join(quoted_files));
}

}  // namespace

bool ParquetReader::may_stay(const Part& file) const {
  return session_.may_reach(store_.place_of(file), source_.s3.endpoint);
}

std::string ParquetReader::scan_of(std::span<const Part> files) {
  Names quoted;
  for (const Part& file : files) quoted.push_back(quoted_file(store_.open(file)));
  return read_parquet(quoted);
}

sql::Columns ParquetReader::columns(const Part& file) {
  try {
    if (!may_stay(file)) return session_.describe_text("FROM " + scan_of({&file, 1}));
    const std::string footer = quoted_file(store_.open_footer(file));
    row_counts_[file.name] = engine::to_integer(
        session_.query_text(fmt("SELECT num_rows FROM parquet_file_metadata({})", footer)).at(0).at(0));
    return session_.describe_text("FROM " + read_parquet({footer}));
  } catch (const engine::SqlError& error) {
    throw failed(fmt("can't read {}: {}", file.name, error.what()));
  }
}

sql::Rel ParquetReader::rows_in_place(std::span<const Part> files, const sql::Columns& columns) {
  std::vector<engine::ParquetFile> places;
  for (const Part& file : files) {
    if (!may_stay(file)) return {};
    places.push_back({store_.place_of(file), file.size, row_counts_.at(file.name)});
  }
  return session_.read_in_place(places, columns, {part_column, line_column});
}

sql::Rel ParquetReader::rows(std::span<const Part> files, const sql::Columns& columns) {
  if (const sql::Rel in_place = rows_in_place(files, columns)) return in_place;
  const Names names = concat(sql::names_of(columns), {part_column, line_column});
  // The engine's own numbering is far quicker than a window, but a column of the same name hides it.
  const auto own = [&](const char* name) { return sql::find_column(columns, name) == nullptr; };
  if (own("file_index") && own("file_row_number")) {
    return sql::opaque(fmt("SELECT *, {}, file_row_number + 1 FROM {}", files.size() == 1 ? "0" : "file_index::BIGINT",
                           scan_of(files)),
                       names);
  }
  Names selects;
  for (size_t i = 0; i < files.size(); ++i)
    selects.push_back(fmt("SELECT *, {}, row_number() OVER () FROM {}", i, scan_of(files.subspan(i, 1))));
  return sql::opaque(join(selects, " UNION ALL "), names);
}

}  // namespace granary::sources
