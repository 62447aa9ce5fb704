#pragma once

#include <set>

#include "sources/files/row.hpp"

// Which row of a file is its header, and the columns that it names.
namespace granary::sources {

bool is_excluded(const project::SourceTable& table, std::string_view column);

// An empty name becomes column_3, and a repeated one name_2, unless it would escape `exclude` by that.
std::vector<SourceColumn> header_columns(std::span<const Value> header, const project::SourceTable& table);

// For `header: false`.
std::vector<SourceColumn> declared_columns(const project::SourceTable& table);

struct Heading {
  size_t row = 0;            // those above it are titles
  bool is_doubtful = false;  // the first may as well be the header
  // How many of its names the table's settings have, and how many the last header had.
  std::pair<size_t, size_t> known{};

  bool is_known() const { return known.first + known.second > 0; }
};

// Finds the header among a file's first rows: by names that are known, or else by how the rows are filled.
class HeaderFinder {
 public:
  explicit HeaderFinder(const Reading& reading);

  Heading find(std::span<const Row> rows) const;

  // Remembers the header for later files. Throws if it is doubtful.
  void settle(const std::string& file, std::span<const Row> rows, const Heading& heading) const;

 private:
  std::pair<size_t, size_t> known_in(const Row& row) const;
  std::optional<Heading> by_names(std::span<const Row> rows) const;

  Memory& memory_;
  bool is_first_row_;
  std::set<std::string> declared_;
  std::set<std::string> remembered_;
};

}  // namespace granary::sources
