#include "psa/types.hpp"

#include <algorithm>

#include "sql/print.hpp"

namespace granary::psa {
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
  return type == "TIMESTAMP" || (type == "DATE" && values.has(Irregular)) ? "VARCHAR" : type;
}

std::string nested_type(const Profile& values) {
  if (values.only(List)) return (values.members.empty() ? "VARCHAR" : member_type(values.members[0])) + "[]";
  const bool has_names = !values.members.empty() && !std::ranges::contains(values.members, "", &Profile::name);
  if (!values.only(Object) || !has_names || values.members.size() > sources::most_columns) return "JSON";
  Names members;
  for (const Profile& member : values.members) {
    members.push_back(sql::quote_name(member.name) + " " + member_type(member));
  }
  return fmt("STRUCT({})", join(members));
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
  return (type.starts_with("ENUM(") && !is_nested(type)) || type == "\"NULL\"" ? "VARCHAR" : type;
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
  if (values.has(List | Object)) return nested_type(values);
  if (values.only(Boolean)) return "BOOLEAN";
  if (values.only(Whole)) return "BIGINT";
  if (values.only(Whole | Decimal) && values.digits + values.scale <= decimal_digits) {
    return decimal_type(values.scale);
  }
  if (values.only(Profile::numbers) && !values.has(BeyondDouble)) return "DOUBLE";
  if (values.only(Date)) return "DATE";
  return values.only(Date | Timestamp) ? "TIMESTAMP" : "VARCHAR";
}

std::string widened(const std::string& type, const Profile& old_values, const Profile& new_values) {
  if (type == "DATE" && new_values.has(Timestamp)) return "TIMESTAMP";
  if (old_values.has(List | Object) && (is_nested(type) || (type == "JSON" && old_values.only(Object)))) {
    Profile all = old_values;
    for (const Profile& member : new_values.members) {
      // A list among objects, or the reverse, is a value that doesn't fit.
      if (member.name.empty() == old_values.has(List)) all.merge({.members = {member}});
    }
    all.traits = old_values.has(List) && type.ends_with(']') ? List : Object;
    return nested_type(all);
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
  return is_time(type) && values.only(type == "TIMESTAMP" ? Date | Timestamp : Date);
}

}  // namespace granary::psa
