#pragma once

#include <array>

#include "sources/files/row.hpp"

namespace granary::sources {

// Gives a sink the rows beneath a header, without what a report prints among them: its titles and header again on each
// page, and a row of totals and footnotes at the end.
class Body {
 public:
  // `above` ends with the header, if there is one. `beneath` is a sample of what add() will be given.
  Body(std::span<const Row> above, std::span<const Row> beneath, Sink& sink);

  // With a flaw, the row is malformed for that reason.
  void add(int64_t line, std::span<const Value> fields, bool follows_gap, const std::string& flaw);

  // Where the totals and footnotes start that are held back. They are rows after all if another comes.
  std::optional<int64_t> footer_line() const;

  // Passes those on as rows.
  void release_footer();

 private:
  struct Column {
    bool has_figures = false;
    bool has_words = false;
    std::array<double, 2> sums{};  // with a point as the decimal mark, and with a comma
  };
  struct Held {
    Row row;
    std::string flaw;
  };

  bool is_repeat(std::span<const Value> fields) const;
  bool has_only_figures(size_t column) const;
  bool is_total(std::span<const Value> fields) const;
  bool is_footnote(std::span<const Value> fields, bool follows_gap) const;
  void pass_on(int64_t line, std::span<const Value> fields, const std::string& flaw);

  Sink& sink_;
  std::vector<Row> above_;  // none for a table of one column, whose values may be any text
  int64_t units_line_ = 0;
  std::vector<Column> columns_;
  size_t rows_ = 0;
  std::vector<Held> footer_;
};

}  // namespace granary::sources
