#pragma once

#include <memory>

#include "base/text.hpp"

namespace granary::sql {

enum class Family : uint8_t {
  Null,  // of a value that has no type yet
  Boolean,
  Integer,
  Decimal,
  Float,
  Text,
  Json,
  Uuid,
  Blob,
  Date,
  Time,
  Timestamp,  // of any precision, with or without a time zone
  Interval,
  Enum,
  List,  // or an array
  Struct,
  Map,
  Union,
  Other,
};

// A SQL type, parsed from the way that DuckDB's DESCRIBE spells it. That spelling is its identity and its stored form.
// Copies are cheap.
class Type {
 public:
  Type() = default;
  // NOLINTBEGIN(google-explicit-constructor): a type is written as its name
  Type(const std::string& name);
  Type(const char* name) : Type(std::string(name)) {}
  operator const std::string&() const { return name(); }
  // NOLINTEND(google-explicit-constructor)

  static Type decimal(int digits, int scale);
  static Type list_of(const Type& element);

  const std::string& name() const;
  Family family() const;
  int digits() const;  // of an integer or a DECIMAL, at most
  int scale() const;
  const Names& members() const;            // of a struct or a union; empty texts if they have no names
  const std::vector<Type>& parts() const;  // a list's element, a struct's members, or a map's key and value

  bool operator==(const Type& other) const { return name() == other.name(); }
  bool empty() const { return name().empty(); }  // none is given

  bool is(Family wanted) const { return family() == wanted; }
  bool holds(Family wanted) const;  // it is one, or has one at any depth
  Type element() const { return is(Family::List) ? parts().front() : *this; }
  bool is_exact() const { return is(Family::Integer) || is(Family::Decimal); }
  bool is_number() const { return is_exact() || is(Family::Float); }
  bool is_moment() const { return is(Family::Date) || is(Family::Timestamp); }
  bool is_nested() const { return !parts().empty(); }
  bool has_zone() const { return name() == "TIMESTAMP WITH TIME ZONE"; }

 private:
  struct Parsed;
  const Parsed& parsed() const;

  std::shared_ptr<const Parsed> parsed_;
};

}  // namespace granary::sql

template <>
struct std::formatter<granary::sql::Type> : std::formatter<std::string> {
  std::format_context::iterator format(const granary::sql::Type& type, std::format_context& context) const;
};
