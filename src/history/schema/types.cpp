#include "history/schema/types.hpp"

#include <algorithm>
#include <set>

#include "sql/print.hpp"

namespace granary::history {
namespace {

using enum Profile::Trait;

// The widest, because the engine gives the product of two narrower ones only 18 digits, which everyday amounts
// overflow.
sql::Type decimal_type(int scale) {
  return sql::Type::decimal(decimal_digits, scale);
}

// Inside a list or a struct, times stay text: there is no converting them to UTC in place.
sql::Type member_type(const Profile& values) {
  const sql::Type type = narrowest_type(values);
  return type.is(Family::Timestamp) || (type.is(Family::Date) && values.has(Irregular)) ? text_type : type;
}

bool is_of_objects(const Profile& values) {
  return values.has(Object) && values.only(Object | EmptyList);
}

// A struct's names are not empty, and differ by more than their case.
bool can_name_a_struct(const std::vector<Profile>& members) {
  std::set<std::string> names{""};
  return !members.empty() && members.size() <= sources::most_columns &&
         std::ranges::all_of(members, [&](const Profile& member) { return names.insert(lower(member.name)).second; });
}

sql::Type nested_type(const Profile& values) {
  if (values.only(List | EmptyList)) {
    return sql::Type::list_of(values.members.empty() ? text_type : member_type(values.members[0]));
  }
  if (!is_of_objects(values) || !can_name_a_struct(values.members)) return "JSON";
  sql::Columns members;
  for (const Profile& member : values.members) members.push_back({member.name, member_type(member)});
  return struct_of(members);
}

sql::Type widened_nested(const sql::Type& type, const Profile& old_values, const Profile& new_values) {
  Profile all = old_values;
  all.merge(new_values);
  const bool had_items = std::ranges::contains(old_values.members, "", &Profile::name);
  const bool is_list = type.is(Family::List) && (had_items || !new_values.has(Object) || new_values.has(List));
  // A list among objects, or the reverse, is a value that doesn't fit.
  if (is_list || all.has(List)) {
    std::erase_if(all.members, [&](const Profile& member) { return member.name.empty() != is_list; });
  }
  all.traits = is_list ? List : Object;
  return nested_type(all);
}

sql::Type widened_number(const sql::Type& type, const Capacity& room, const Profile& old_values,
                         const Profile& new_values) {
  int digits = std::max(old_values.digits, new_values.digits);
  int scale = std::max(room.scale, new_values.scale);
  const bool needs_double = new_values.has(Floating) || digits + scale > decimal_digits;
  if (needs_double && !old_values.has(BeyondDouble) && !new_values.has(BeyondDouble)) return "DOUBLE";
  if (new_values.digits <= room.digits && new_values.scale <= room.scale) return type;
  if (room.is_integer && room.digits <= bigint_digits && !new_values.has(Decimal)) return "BIGINT";
  digits = std::min(digits, decimal_digits - room.scale);
  scale = std::min(scale, decimal_digits - digits);
  return decimal_type(scale);
}

}  // namespace

std::optional<Capacity> capacity_of(const sql::Type& type) {
  if (type.is(Family::Integer)) return Capacity{type.digits() - 1, 0, true};
  if (type.is(Family::Decimal)) return Capacity{type.digits() - type.scale(), type.scale()};
  return std::nullopt;
}

std::optional<sql::Type> utc_timestamps_in(const sql::Type& source_type) {
  static const sql::Type in_microseconds = sources::utc_timestamp;
  static const sql::Type in_nanoseconds = "TIMESTAMP_NS_UTC";
  if (source_type == in_microseconds) return timestamp_type;
  return source_type == in_nanoseconds ? std::optional(nanosecond_type) : std::nullopt;
}

sql::Type stored_type(const sql::Type& type) {
  if (type.is(Family::Timestamp) || utc_timestamps_in(type)) return timestamp_type;
  return type.is(Family::Enum) ? text_type : type;
}

sql::Type struct_of(const sql::Columns& members) {
  Names parts;
  for (const auto& [name, type] : members) parts.push_back(fmt("{} {}", sql::quote_name(name), type));
  return fmt("STRUCT({})", join(parts));
}

Profile profile_of(const sql::Type& type) {
  if (type.is_moment()) return {.traits = type.is(Family::Date) ? Date : Timestamp};
  if (type.is(Family::Float)) return {.traits = Floating};
  const std::optional<Capacity> room = capacity_of(type);
  if (!room) return {.traits = Other};
  Profile profile{.traits = room->is_integer && room->digits <= bigint_digits ? Whole : Decimal,
                  .digits = std::min(room->digits + (room->is_integer ? 1 : 0), decimal_digits),
                  .scale = room->scale};
  if (profile.digits + profile.scale > double_digits) profile.traits |= BeyondDouble;
  return profile;
}

sql::Type narrowest_type(const Profile& values) {
  if (values.is_empty()) return "VARCHAR";
  if (values.has(Profile::nested)) return nested_type(values);
  if (values.only(Boolean)) return "BOOLEAN";
  if (values.only(Whole)) return "BIGINT";
  if (values.only(Whole | Decimal) && values.digits + values.scale <= decimal_digits) {
    return decimal_type(values.scale);
  }
  if (values.only(Profile::numbers) && !values.has(BeyondDouble)) return "DOUBLE";
  if (values.only(Date)) return "DATE";
  if (!values.only(Date | Timestamp)) return "VARCHAR";
  return values.has(Nanoseconds) ? nanosecond_type : timestamp_type;
}

sql::Type widened(const sql::Type& type, const Profile& old_values, const Profile& new_values) {
  if (type.is_moment() && new_values.has(Nanoseconds)) return nanosecond_type;
  if (type.is(Family::Date) && new_values.has(Timestamp)) return "TIMESTAMP";
  if (old_values.has(Profile::nested) && (type.is_nested() || (type.is(Family::Json) && is_of_objects(old_values)))) {
    return widened_nested(type, old_values, new_values);
  }
  if (!new_values.has(Profile::numbers)) return type;
  if (type.is(Family::Float)) return double_type;
  const std::optional<Capacity> room = capacity_of(type);
  return room ? widened_number(type, *room, old_values, new_values) : type;
}

bool casts_plainly(const Profile& values, const sql::Type& type) {
  if (values.has(Irregular)) return false;
  if (const auto room = capacity_of(type)) return values.only(Whole | Decimal) && values.scale <= room->scale;
  if (type == double_type) return values.only(Profile::numbers) && !values.has(BeyondDouble);
  if (type.is(Family::Boolean)) return values.only(Boolean);
  if (type == nanosecond_type) return values.only(Date | Timestamp);
  return type.is_moment() && values.only(type == timestamp_type ? Date | Timestamp : Date) && !values.has(Nanoseconds);
}

}  // namespace granary::history
