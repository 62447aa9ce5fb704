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

// That of a NULL which has no type yet.
inline const Type untyped = "\"NULL\"";

// The same type. Throws Untranslatable if none of Trino's stands for it.
Type supported(const Type& type);

// JSON and UUIDs are text too, which sorts alike.
bool is_varchar(const Type& type);

// Whether it is an array or a row in Trino. An interval is a row, since Trino's own are too coarse and can't be stored.
bool is_composite(const Type& type);

// The struct that stands for an interval. Any other type is its own layout.
Type layout_of(const Type& type);

// Trino's name for it. A timestamp with a time zone is a plain one, in UTC.
std::string spelling_of(const Type& type);

// The same nesting, with text for every value.
std::string spelling_as_texts(const Type& type);

// A name that every catalog and file format takes for a column: the same, if it is plain enough.
std::string storable_name(const std::string& name);

std::string quoted_text(std::string_view value);

}  // namespace granary::sql::trino
