#pragma once

#include "engine/scratch_writer.hpp"
#include "sources/postgres/charset.hpp"
#include "sources/postgres/types.hpp"

namespace granary::sources::postgres {

// Scratch storage that takes a source's rows, from a copy or from the log alike.
class StagingTable {
 public:
  // Each row has a value for each of `columns`, and then for each of `extras`, which go straight to appender().
  // Text comes in `charset`, or if that is null in UTF-8.
  StagingTable(engine::Database& session, std::vector<Column> columns, const sql::Columns& extras,
               Charset* charset = nullptr);

  void add_binary(size_t column, std::string_view bytes);
  void add_text(size_t column, std::string_view text);
  engine::Appender& appender() { return writer_; }
  void end_row();

  // Once all rows are in: the scan, and its columns as a Sink takes them.
  sql::Rel rows();
  std::vector<SourceColumn> columns() const;

 private:
  // The most digits that a NUMERIC column has had, before the point and after it.
  struct Extent {
    size_t digits = 0;
    size_t scale = 0;
  };

  void add_numeral(size_t column, std::string_view text);
  void add_uuid(std::string_view bytes);
  void add_timestamp(size_t column, int64_t value, bool is_infinite);
  std::string_view in_utf8(size_t column, std::string_view text);

  std::vector<Column> columns_;
  std::vector<Extent> extents_;
  engine::ScratchWriter writer_;
  Charset* charset_;
  std::string buffer_;
  std::string converted_;
  std::string flaw_;  // why the row so far is unreadable
  bool has_unreadable_ = false;
};

// Lands the messages of one binary COPY, each row with line_column.
std::function<void(std::string_view)> copy_decoder(StagingTable& staging);

// Lands the result of `select`, whose values are those of selected(), each row with line_column.
void copy_into(StagingTable& staging, Connection& connection, const std::string& select);

}  // namespace granary::sources::postgres
