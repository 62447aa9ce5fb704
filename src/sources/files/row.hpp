#pragma once

#include "sources/connector.hpp"

// What delimited text and sheets share: rows of fields, among which is a table.
namespace granary::sources {

// Of one table's files.
struct Reading {
  const project::SourceTable& table;
  Memory& memory;
  bool is_first = false;  // none of them has been collected
};

// One that is not blank.
struct Row {
  int64_t line = 0;
  std::vector<Value> fields;
  bool follows_gap = false;  // the row before it is blank
};

// A file's layout is judged by its first rows.
constexpr size_t sampled_rows = 100;
constexpr size_t sampled_bytes = size_t{256} << 10U;

bool is_blank(const Value& field);
size_t count_filled(std::span<const Value> fields);

// The number of fields if all are blank.
size_t first_filled(std::span<const Value> fields);

// A number, an amount, a date or a time, as opposed to words.
bool is_figure(const Value& field);

// Whether most of the values that the rows have there are figures.
bool is_column_of_figures(std::span<const Row> rows, size_t column);

// Makes it NULL if it is one of the table's `nulls`.
void apply_nulls(const project::FileSettings& settings, Value& field);

}  // namespace granary::sources
