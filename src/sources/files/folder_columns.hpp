#pragma once

#include <set>

#include "sources/connector.hpp"

namespace granary::sources {

// Folders named country=no give columns to the files in them, as Hive and Spark write them. These come after a file's
// own, and give way to one of the same name.
class FolderColumns {
 public:
  explicit FolderColumns(const Request& request);

  // Each value has its column's name.
  std::vector<Value> of(const Part& file) const;

  // Call it when files are read. Folders that appear from then on give columns.
  void settle() const;

  // Sink::add_scan with the columns of the files' folders, which must have the same names.
  void add_scan(Sink& sink, std::span<const Part> files, sql::Columns columns, const sql::Rel& rows) const;

 private:
  bool is_wanted(const Value& folder) const;

  const project::SourceTable& table_;
  Memory& memory_;
  std::set<std::string> unread_;
};

// Adds a file's folder columns to its rows, on their way to a sink.
class FolderSink final : public Sink {
 public:
  FolderSink(Sink& sink, std::vector<Value> folders) : sink_(sink), folders_(std::move(folders)) {}

  void add_column(const SourceColumn& column) override;
  void add_row(int64_t line, std::span<const Value> values) override;
  void omitted(size_t column) override;
  void add_malformed(int64_t line, const std::string& reason, std::span<const Value> fields,
                     std::string_view text) override;
  void end(const Part& part) override;

  void begin(const Part& part, int64_t known_lines) override { sink_.begin(part, known_lines); }
  void add_scan(std::span<const Part> parts, const sql::Columns& columns, const sql::Rel& rows) override {
    sink_.add_scan(parts, columns, rows);
  }
  void add_table(const Part& part, std::span<const SourceColumn> columns, const sql::Rel& rows) override {
    sink_.add_table(part, columns, rows);
  }
  void add_changes(const Part& part, std::span<const SourceColumn> columns, const sql::Rel& rows,
                   std::vector<Truncation> truncations) override {
    sink_.add_changes(part, columns, rows, std::move(truncations));
  }
  bool satisfied() const override { return sink_.satisfied(); }

 private:
  void add_folder_columns();
  std::span<const Value> with_folders(std::span<const Value> values);

  Sink& sink_;
  std::vector<Value> folders_;
  std::optional<size_t> first_folder_;  // among the sink's columns, once it has them
  std::vector<size_t> places_;          // there, of the file's own
  size_t width_ = 0;
  std::vector<Value> row_;
};

}  // namespace granary::sources
