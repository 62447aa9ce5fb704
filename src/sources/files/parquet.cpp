#include "sources/files/parquet.hpp"

#include "sources/files/header.hpp"
#include "sources/files/parquet_raw.hpp"
#include "sql/print.hpp"

namespace granary::sources {
namespace {

using Leaf = ParquetFooter::Leaf;
using Oddity = ParquetFooter::Oddity;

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
  for (const Part& file : files) {
    const auto copy = raw_copies_.find(file.name);
    quoted.push_back(quoted_file(copy == raw_copies_.end() ? store_.open(file) : copy->second));
  }
  return read_parquet(quoted);
}

ParquetShape ParquetReader::shape_of(const Part& file) {
  try {
    const std::filesystem::path path = may_stay(file) ? store_.open_footer(file) : store_.open(file);
    const std::string quoted = quoted_file(path);
    if (may_stay(file)) {
      row_counts_[file.name] = engine::to_integer(
          session_.query_text(fmt("SELECT num_rows FROM parquet_file_metadata({})", quoted)).at(0).at(0));
    }
    ParquetShape shape{session_.describe_text("FROM " + read_parquet({quoted}))};
    shape.columns = shape.described;
    const ParquetFooter footer(path, file.name);
    // The engine numbers a repeated name, which would let it escape `exclude`.
    for (size_t i = 0; i < std::min(shape.columns.size(), footer.column_names().size()); ++i) {
      if (is_excluded(table_, footer.column_names()[i])) shape.columns[i].name = footer.column_names()[i];
    }
    std::vector<Leaf> lossy = lossy_leaves(file, footer, shape);
    if (!lossy.empty()) read_exactly(file, footer, std::move(lossy), shape);
    return shape;
  } catch (const engine::SqlError& error) {
    throw failed(fmt("can't read {}: {}", file.name, error.what()));
  }
}

// Those of which the engine may lose something. Also corrects the types that it only misnames.
std::vector<Leaf> ParquetReader::lossy_leaves(const Part& file, const ParquetFooter& footer,
                                              ParquetShape& shape) const {
  std::vector<Leaf> lossy;
  for (const Leaf& leaf : footer.odd_leaves()) {
    sql::Column& column = shape.columns.at(leaf.column);
    if (is_excluded(table_, column.name)) continue;
    const bool is_column = !leaf.is_member && !column.type.is(sql::Family::List);
    if (leaf.oddity == Oddity::WideDecimal && (!is_column || leaf.precision > widest_raw_decimal)) {
      throw failed(fmt("{} has a DECIMAL({},{}) in '{}', which can't be read exactly", file.name, leaf.precision,
                       leaf.scale, column.name),
                   "write it as text or with at most 38 digits, or `exclude` the column");
    }
    if (leaf.oddity == Oddity::Untyped && is_column) column.type = "\"NULL\"";
    // It has no mark of a zone, but its writers mean UTC. Spark has no nanoseconds to put in it.
    if (leaf.oddity == Oddity::Int96 && is_column) column.type = utc_timestamp;
    if (leaf.oddity == Oddity::Untyped || (leaf.oddity == Oddity::Int96 && (!is_column || footer.is_by_spark())))
      continue;
    lossy.push_back(leaf);
    lossy.back().is_member = !is_column;
  }
  return lossy;
}

// The copy is kept only if some value needs it.
void ParquetReader::read_exactly(const Part& file, const ParquetFooter& footer, std::vector<Leaf> leaves,
                                 ParquetShape& shape) {
  const std::filesystem::path trial = new_file();
  copy_file(store_.open(file), trial);
  permissions(trial, std::filesystem::perms::owner_write, std::filesystem::perm_options::add);
  footer.expose(leaves, trial);
  const std::string scan = read_parquet({quoted_file(trial)});
  const sql::Columns raw = session_.describe_text("FROM " + scan);
  std::erase_if(leaves, [&](const Leaf& leaf) {
    const std::string column = sql::quote_name(raw.at(leaf.column).name);
    const std::optional<ExactColumn> exact = exact_column(session_, scan, column, leaf);
    if (!exact) return true;
    shape.columns[leaf.column].type = exact->type.empty() ? raw[leaf.column].type : exact->type;
    shape.steps[column] = exact->steps;
    return false;
  });
  if (leaves.empty()) {
    remove(trial);
    return;
  }
  // Under another name, as the engine remembers the files that it has read.
  const std::filesystem::path& copy = raw_copies_[file.name] = new_file();
  rename(trial, copy);
  footer.expose(leaves, copy);
}

std::filesystem::path ParquetReader::new_file() {
  if (!folder_) folder_.emplace();
  return folder_->path() / std::to_string(++files_made_);
}

sql::Rel ParquetReader::rows_in_place(std::span<const Part> files, const sql::Columns& columns) {
  std::vector<engine::ParquetFile> places;
  for (const Part& file : files) {
    if (!may_stay(file)) return {};
    places.push_back({store_.place_of(file), file.size, row_counts_.at(file.name)});
  }
  return session_.read_in_place(places, columns, {part_column, line_column});
}

std::string ParquetReader::numbered_rows(std::span<const Part> files, const sql::Columns& columns) {
  // The engine's own numbering is far quicker than a window, but a column of the same name hides it.
  const auto own = [&](const char* name) { return sql::find_column(columns, name) == nullptr; };
  if (own("file_index") && own("file_row_number")) {
    return fmt("SELECT *, {}, file_row_number + 1 FROM {}", files.size() == 1 ? "0" : "file_index::BIGINT",
               scan_of(files));
  }
  Names selects;
  for (size_t i = 0; i < files.size(); ++i)
    selects.push_back(fmt("SELECT *, {}, row_number() OVER () FROM {}", i, scan_of(files.subspan(i, 1))));
  return join(selects, " UNION ALL ");
}

sql::Rel ParquetReader::rows(std::span<const Part> files, const ParquetShape& shape) {
  if (const sql::Rel in_place = shape.steps.empty() ? rows_in_place(files, shape.described) : sql::Rel())
    return in_place;
  std::string select = numbered_rows(files, shape.described);
  for (const auto& [column, steps] : shape.steps) select = after_steps(select, column, steps);
  return sql::opaque(select, concat(sql::names_of(shape.described), {part_column, line_column}));
}

}  // namespace granary::sources
