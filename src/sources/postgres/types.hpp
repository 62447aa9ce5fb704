#pragma once

#include <map>

#include "sources/connector.hpp"
#include "sources/postgres/client.hpp"

// Which type each of PostgreSQL's becomes, and in which form its values travel.
namespace granary::sources::postgres {

enum class Form : uint8_t {
  // These have a binary form that is decoded.
  Boolean,
  Int2,
  Int4,
  Int8,
  Float4,
  Float8,
  Numeric,
  Date,
  Timestamp,
  Uuid,
  Bytea,
  Text,
  Padded,
  // These always travel as the server prints them.
  Printed,
  Interval,
  Array,
};

struct Column {
  Field field;
  Form form = Form::Printed;
  sql::Type type = "VARCHAR";    // empty for a NUMERIC whose values decide
  Form element = Form::Printed;  // of an Array
  bool is_generated = false;
};

class Types {
 public:
  explicit Types(Connection& connection) : connection_(connection) {}

  // An array is taken to have at least one dimension.
  Column column_of(const Field& field, int dimensions = 1);

 private:
  Connection& connection_;
  std::map<uint32_t, Names> definitions_;
};

// Whether each value of the type with this id is printed as the same value of the column would be.
bool widens_to(uint32_t type, const Column& column);

// The type of the scratch column that holds its values. Those that may not fit their type are held as text.
sql::Type staged_type(const Column& column);

// Whether its values can have characters beyond ASCII.
bool holds_text(const Column& column);

// What a copy selects for it.
std::string selected(const Column& column);

// For Dialect::compare.
std::optional<std::string> condition_of(const Connection& connection, const Column& column,
                                        const Comparison& comparison);

}  // namespace granary::sources::postgres
