#pragma once

#include <array>
#include <limits>

#include "sources/files/row.hpp"

// Tells a report's rows of totals from rows that only look like them.
namespace granary::sources {

enum class TotalLabel : uint8_t {
  None,
  Partly,  // "Oslo Total", but also "Total Energies"
  Total,
  Subtotal,
};

// Of a row that has nothing but figures after its label.
TotalLabel total_label_of(std::span<const Value> fields);

// Adds rows up, column by column.
class Tally {
 public:
  explicit Tally(size_t columns = 0) : columns_(columns) {}

  void add(std::span<const Value> fields);
  void add(const Tally& other);

  bool has_only_figures(size_t column) const;

  // Whether the figures after the row's label are the sums, or some are and the rest may be averages or counts.
  // Zeros alone show that only if they `may_be_zeros`.
  bool bears_out(std::span<const Value> fields, bool may_be_zeros) const;

 private:
  struct Sum {
    double value = 0;
    double rounding = 0;  // how far it may be from the sum of the values before they were printed
    double least = std::numeric_limits<double>::infinity();
    double greatest = -std::numeric_limits<double>::infinity();

    void add(const Sum& other);
  };
  using Sums = std::array<Sum, 2>;  // with a point as the decimal mark, and with a comma
  struct Column {
    bool has_figures = false;
    bool has_words = false;
    Sums sums{};
  };

  static Sums sums_of(std::string_view figure);

  std::vector<Column> columns_;
  size_t rows_ = 0;
};

}  // namespace granary::sources
