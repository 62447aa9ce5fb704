#include "sources/files/file_reader.hpp"

#include "sources/files/parquet.hpp"
#include "sources/files/readers.hpp"
#include "sources/files/xlsx/sheet.hpp"
#include "sources/stamp.hpp"

namespace granary::sources {
namespace {

using project::FileFormat;

constexpr int64_t largest_blank_download = 4096;

TextStream open_text(FileStore& store, const Part& part, const project::SourceTable& table) {
  return {store.open(part), part.name, table.file.encoding.value_or(Text{"UTF-8"})};
}

int64_t read_text(FileFormat format, TextStream text, const project::SourceTable& table, Sink& sink) {
  std::string skipped;
  while (text.line() <= table.file.skip.value_or(0) && text.take_line(skipped)) {
  }
  if (format == FileFormat::Json) return read_json(text, table.file, sink);
  if (format == FileFormat::Jsonl) return read_json_lines(text, table.file, sink);
  if (format == FileFormat::Lines) return read_lines(text, sink);
  return read_delimited(text, table, format == FileFormat::Tsv ? '\t' : ',', sink);
}

}  // namespace

bool FileReader::has_content(const Part& part) const {
  if (format_of(part) == FileFormat::Parquet || format_of(part) == FileFormat::Xlsx) return true;
  if (store_.is_remote() && part.size > largest_blank_download) return true;
  return open_text(store_, part, table_).skip_space();
}

void FileReader::read(std::span<Found> files, Sink& sink) const {
  ParquetReader parquet(session_, store_, source_);
  std::vector<Part> alike;  // Parquet files in a row with the same columns share a scan
  sql::Columns columns;
  const auto flush = [&] {
    if (!alike.empty()) sink.add_scan(alike, columns, parquet.rows(alike, columns));
    alike.clear();
  };
  for (Found& file : files) {
    if (sink.satisfied() && store_.is_remote()) break;
    // Its digest only saves reading a file again that was touched, and is not worth fetching it for.
    const bool stays_remote =
        store_.is_remote() && format_of(file.part) == FileFormat::Parquet && parquet.may_stay(file.part);
    if (file.part.digest.empty() && !sink.satisfied() && !stays_remote) {
      file.part.digest = digest_of(store_.open(file.part), file.part.size);
    }
    if (format_of(file.part) != FileFormat::Parquet) {
      flush();
      read_rows(file, sink);
      continue;
    }
    sql::Columns own = parquet.columns(file.part);
    if (own != columns) flush();
    columns = std::move(own);
    alike.push_back(file.part);
  }
  flush();
}

FileFormat FileReader::format_of(const Part& part) const {
  if (table_.file.format) return *table_.file.format;
  if (const auto format = project::format_by_ending(part.name)) return *format;
  if (table_.file.delimiter) return FileFormat::Csv;
  throw failed(fmt("the ending of {} doesn't tell its format", part.name),
               "set the table's `format` to csv, tsv, json, jsonl, parquet, xlsx or lines, or narrow `path`");
}

void FileReader::read_rows(Found& file, Sink& sink) const {
  sink.begin(file.part, file.known_lines);
  if (format_of(file.part) == FileFormat::Xlsx) {
    xlsx::read_sheet(store_.open(file.part), file.part.name, table_, sink);
  } else {
    file.part.whole_lines = read_text(format_of(file.part), open_text(store_, file.part, table_), table_, sink);
  }
  sink.end(file.part);
  store_.release(file.part);
}

}  // namespace granary::sources
