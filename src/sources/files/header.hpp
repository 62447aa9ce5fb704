#pragma once

#include "sources/connector.hpp"

// The columns of a table of fields: delimited text, or a sheet.
namespace granary::sources {

bool is_blank(const Value& field);

// An empty name becomes column_3, and a repeated one name_2.
std::vector<SourceColumn> header_columns(std::span<const Value> header);

// For `header: false`.
std::vector<SourceColumn> declared_columns(const project::SourceTable& table);

// Exports that were joined end to end, or printed in pages, have their header again among the rows.
bool repeats_header(std::span<const Value> row, std::span<const Value> header);

// Refuses a header that the rows beneath it show to be a title.
class TitleCheck {
 public:
  TitleCheck(std::string file, int64_t line, std::span<const Value> header, const project::SourceTable& table);

  void observe(int64_t line, std::span<const Value> row);
  void finish();

 private:
  struct Shape {
    int64_t line = 0;
    size_t filled = 0;  // fields that are not blank
    size_t reach = 0;   // up to the last of those
    bool has_figures = false;
  };

  static Shape shape_of(int64_t line, std::span<const Value> fields);
  bool is_wider(const Shape& row) const;

  std::string file_;
  Shape header_;
  std::vector<Shape> rows_;
  bool is_settled_ = false;
};

}  // namespace granary::sources
