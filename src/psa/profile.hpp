#pragma once

#include "sources/connector.hpp"

namespace granary::psa {

// What the values of a column have looked like: all that is needed to choose a type that holds them exactly.
struct Profile {
  enum Trait : uint16_t {
    Boolean = 1U << 0U,
    Whole = 1U << 1U,     // fits a BIGINT
    Decimal = 1U << 2U,   // needs a DECIMAL
    Floating = 1U << 3U,  // has an exponent, or too many digits for a DECIMAL
    Date = 1U << 4U,
    Timestamp = 1U << 5U,
    List = 1U << 6U,
    Object = 1U << 7U,
    LocalNumber = 1U << 8U,  // text that `decimal` might make a number
    LocalDate = 1U << 9U,    // text that `date_format` might make a date
    Other = 1U << 10U,
    // These go with one of the above:
    BeyondDouble = 1U << 11U,  // a DOUBLE would change it
    Irregular = 1U << 12U,     // a plain cast would misread it: it has a zone, padding or separators
  };
  static constexpr unsigned numbers = Whole | Decimal | Floating;
  static constexpr unsigned kinds = BeyondDouble - 1;

  unsigned traits = 0;
  int digits = 0;  // before the point
  int scale = 0;
  std::string name;              // of a member
  std::vector<Profile> members;  // of objects; for lists, one with no name

  // Not stored: how many values were words, the first of them, and how many were numbers or times.
  int64_t words = 0;
  std::string first_word;
  int64_t figures = 0;

  // `decimal` is the table's setting.
  void observe(const sources::Value& value, std::optional<char> decimal);
  void merge(const Profile& other);

  bool has(unsigned some) const { return (traits & some) != 0; }
  bool only(unsigned allowed) const { return !has(kinds & ~allowed); }
  bool is_empty() const { return !has(kinds); }
};

// What may group thousands where this marks decimals: the other mark, spaces and apostrophes.
const Names& thousands_marks(char decimal);

}  // namespace granary::psa
