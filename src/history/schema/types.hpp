#pragma once

#include "history/schema/profile.hpp"

// Choosing and widening the types of columns.
namespace granary::history {

// How many digits each type is sure to hold.
constexpr int double_digits = 15;
constexpr int bigint_digits = 18;
constexpr int decimal_digits = 38;

inline const sql::Type text_type = "VARCHAR";
inline const sql::Type date_type = "DATE";
inline const sql::Type timestamp_type = "TIMESTAMP";
inline const sql::Type nanosecond_type = "TIMESTAMP_NS";
inline const sql::Type double_type = "DOUBLE";

// The room in an integer or a DECIMAL.
struct Capacity {
  int digits = 0;  // before the point
  int scale = 0;
  bool is_integer = false;
};

std::optional<Capacity> capacity_of(const sql::Type& type);

// If a source's type is that of timestamps in UTC, whatever the source's zone: the SQL type of those.
std::optional<sql::Type> utc_timestamps_in(const sql::Type& source_type);

// The type under which a source's type is kept: every instant is a TIMESTAMP, and an enumeration is text.
sql::Type stored_type(const sql::Type& type);

sql::Type struct_of(const sql::Columns& members);

// What the values of a column of this type might be like.
Profile profile_of(const sql::Type& type);

// The first type that holds all these values exactly.
sql::Type narrowest_type(const Profile& values);

// `type`, widened to hold as many of the `new_values` as it can without harm to the `old_values`.
sql::Type widened(const sql::Type& type, const Profile& old_values, const Profile& new_values);

// Whether a plain cast of each value's text is exact.
bool casts_plainly(const Profile& values, const sql::Type& type);

}  // namespace granary::history
