#include "history/schema/types.hpp"

#include <algorithm>
#include <set>

#include "sql/print.hpp"

namespace granary::history {
namespace {

using enum Profile::Trait;

// The widest, because the engine gives the product of two narrower ones only 18 digits, which everyday amounts
// overflow.
std::string decimal_type(int scale) {
  return fmt("DECIMAL({},{})", decimal_digits, scale);
}

// Inside a list or a struct, times stay text: there is no converting them to UTC in place.
std::string member_type(const Profile& values) {
  const std::string type = narrowest_type(values);
  return is_timestamp(type) || (type == "DATE" && values.has(Irregular)) ? "VARCHAR" : type;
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

std::string nested_type(const Profile& values) {
  if (values.only(List | EmptyList)) {
    return (values.members.empty() ? "VARCHAR" : member_type(values.members[0])) + "[]";
  }
  if (!is_of_objects(values) || !can_name_a_struct(values.members)) return "JSON";
  Names members;
  for (const Profile& member : values.members) {
    members.push_back(sql::quote_name(member.name) + " " + member_type(member));
  }
  return fmt("STRUCT({})", join(members));
}

std::string widened_nested(const std::string& type, const Profile& old_values, const Profile& new_values) {
  Profile all = old_values;
  all.merge(new_values);
  const bool had_items = std::ranges::contains(old_values.members, "", &Profile::name);
  const bool is_list = type.ends_with(']') && (had_items || !new_values.has(Object) || new_values.has(List));
  // A list among objects, or the reverse, is a value that doesn't fit.
  if (is_list || all.has(List)) {
    std::erase_if(all.members, [&](const Profile& member) { return member.name.empty() != is_list; });
  }
  all.traits = is_list ? List : Object;
  return nested_type(all);
}

std::string widened_number(const std::string& type, const Capacity& room, const Profile& old_values,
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

std::optional<Capacity> capacity_of(const std::string& type) {
  static const std::map<std::string, int> integers{
      {"TINYINT", 2},  {"SMALLINT", 4},  {"INTEGER", 9},  {"BIGINT", 18},  {"HUGEINT", 38},
      {"UTINYINT", 2}, {"USMALLINT", 4}, {"UINTEGER", 9}, {"UBIGINT", 19}, {"UHUGEINT", 38},
  };
  if (const auto found = integers.find(type); found != integers.end()) return Capacity{found->second, 0, true};
  if (!type.starts_with("DECIMAL(") || is_nested(type)) return std::nullopt;
  const int scale = std::stoi(type.substr(type.find(',') + 1));
  return Capacity{std::stoi(type.substr(type.find('(') + 1)) - scale, scale};
}

bool is_floating(const std::string& type) {
  return type == "DOUBLE" || type == "FLOAT";
}

bool is_number(const std::string& type) {
  return is_floating(type) || capacity_of(type);
}

bool is_timestamp(const std::string& type) {
  return type.starts_with("TIMESTAMP") && !is_nested(type);
}

bool is_time(const std::string& type) {
  return type == "DATE" || is_timestamp(type);
}

bool is_nested(const std::string& type) {
  return type.ends_with(']') || type.starts_with("STRUCT(") || type.starts_with("MAP(");
}

std::string stored_type(const std::string& type) {
  if (is_timestamp(type)) return "TIMESTAMP";
  return type.starts_with("ENUM(") && !is_nested(type) ? "VARCHAR" : type;
}

Profile profile_of(const std::string& type) {
  if (is_time(type)) return {.traits = type == "DATE" ? Date : Timestamp};
  if (is_floating(type)) return {.traits = Floating};
  const std::optional<Capacity> room = capacity_of(type);
  if (!room) return {.traits = Other};
  Profile profile{.traits = room->is_integer && room->digits <= bigint_digits ? Whole : Decimal,
                  .digits = std::min(room->digits + (room->is_integer ? 1 : 0), decimal_digits),
                  .scale = room->scale};
  if (profile.digits + profile.scale > double_digits) profile.traits |= BeyondDouble;
  return profile;
}

std::string narrowest_type(const Profile& values) {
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
  return values.has(Nanoseconds) ? fine_timestamp : "TIMESTAMP";
}

std::string widened(const std::string& type, const Profile& old_values, const Profile& new_values) {
  if (is_time(type) && new_values.has(Nanoseconds)) return fine_timestamp;
  if (type == "DATE" && new_values.has(Timestamp)) return "TIMESTAMP";
  if (old_values.has(Profile::nested) && (is_nested(type) || (type == "JSON" && is_of_objects(old_values)))) {
    return widened_nested(type, old_values, new_values);
  }
  if (!new_values.has(Profile::numbers)) return type;
  if (type == "FLOAT") return "DOUBLE";
  const std::optional<Capacity> room = capacity_of(type);
  return room ? widened_number(type, *room, old_values, new_values) : type;
}

bool casts_plainly(const Profile& values, const std::string& type) {
  if (values.has(Irregular)) return false;
  if (const auto room = capacity_of(type)) return values.only(Whole | Decimal) && values.scale <= room->scale;
  if (type == "DOUBLE") return values.only(Profile::numbers) && !values.has(BeyondDouble);
  if (type == "BOOLEAN") return values.only(Boolean);
  if (type == fine_timestamp) return values.only(Date | Timestamp);
  return is_time(type) && values.only(type == "TIMESTAMP" ? Date | Timestamp : Date) && !values.has(Nanoseconds);
}

}  // namespace granary::history
