#pragma once

#include "history/schema/profile.hpp"

// Choosing and widening the types of columns. Types are spelled as DuckDB's DESCRIBE spells them.
namespace granary::history {

// How many digits each type is sure to hold.
constexpr int double_digits = 15;
constexpr int bigint_digits = 18;
constexpr int decimal_digits = 38;

inline const std::string fine_timestamp = "TIMESTAMP_NS";

// The room in an integer or a DECIMAL.
struct Capacity {
  int digits = 0;  // before the point
  int scale = 0;
  bool is_integer = false;
};

std::optional<Capacity> capacity_of(const std::string& type);
bool is_floating(const std::string& type);
bool is_number(const std::string& type);
bool is_timestamp(const std::string& type);
bool is_time(const std::string& type);  // a date or a timestamp
bool is_nested(const std::string& type);

// The type under which a source's type is kept: every instant is a TIMESTAMP, and an enumeration is text.
std::string stored_type(const std::string& type);

// What the values of a column of this type might be like.
Profile profile_of(const std::string& type);

// The first type that holds all these values exactly.
std::string narrowest_type(const Profile& values);

// `type`, widened to hold as many of the `new_values` as it can without harm to the `old_values`.
std::string widened(const std::string& type, const Profile& old_values, const Profile& new_values);

// Whether a plain cast of each value's text is exact.
bool casts_plainly(const Profile& values, const std::string& type);

}  // namespace granary::history
