#pragma once

#include <stdexcept>

#include "sql/schema.hpp"

// DuckDB's types, and those of Trino's that stand for them.
namespace granary::sql::trino {

// Trino can't be made to give DuckDB's result. what() names the construct: "the function age(TIMESTAMP)".
class Untranslatable : public std::runtime_error {
 public:
  explicit Untranslatable(const std::string& construct, std::string spelled = {})
      : std::runtime_error(construct), word(std::move(spelled)) {}

  std::string word;  // by which to find it in a user's SQL; may be empty
};

enum class Family : uint8_t {
  Null,
  Boolean,
  Integer,
  Decimal,
  Float,
  Text,
  Json,  // as text
  Uuid,  // as text, which sorts alike
  Blob,
  Date,
  Time,
  Timestamp,  // one with a time zone too, in UTC
  Interval,   // as a row of months, days and microseconds: Trino's own are too coarse, and can't be stored
  List,
  Struct,
};

struct Type {
  Family family = Family::Null;
  std::string name = "\"NULL\"";  // DuckDB's
  int digits = 0;                 // of an integer or a DECIMAL, at most
  int scale = 0;
  Names members;
  std::vector<Type> parts;  // a list's element, or a struct's members

  // From the way that DESCRIBE spells it.
  static Type of(const std::string& spelling);

  bool operator==(const Type& other) const { return name == other.name; }
  bool is(Family wanted) const { return family == wanted; }
  bool is_exact() const { return is(Family::Integer) || is(Family::Decimal); }
  bool is_number() const { return is_exact() || is(Family::Float); }
  bool is_text() const { return is(Family::Text) || is(Family::Json) || is(Family::Uuid); }
  bool is_moment() const { return is(Family::Date) || is(Family::Timestamp); }
  bool is_nested() const { return is(Family::List) || is(Family::Struct) || is(Family::Interval); }
  bool has_zone() const { return name == "TIMESTAMP WITH TIME ZONE"; }

  std::string in_trino() const;

  // The same nesting, with text for every value.
  std::string as_texts() const;
};

// A name that every catalog and file format takes for a column: the same, if it is plain enough.
std::string storable_name(const std::string& name);

std::string quoted_text(std::string_view value);

}  // namespace granary::sql::trino
