#pragma once

#include <nlohmann/json.hpp>

#include "base/time.hpp"
#include "format/documents.hpp"
#include "format/tables.hpp"

// Turns a struct into a JSON document and back. Each type has a members() that lists its members under the names that
// they are stored by. To change a name or a meaning takes a migration. Only this folder includes it.
namespace granary::format {

template <class Value, class Type>
concept Is = std::same_as<std::remove_const_t<Value>, Type>;

struct MemberWriter {
  nlohmann::json& to;
  void operator()(const char* name, const auto& member) const { to[name] = member; }
};

struct MemberReader {
  const nlohmann::json& from;
  void operator()(const char* name, auto& member) const {
    if (from.contains(name)) from.at(name).get_to(member);
  }
};

template <class Value>
concept HasMembers = requires(Value& value, MemberReader reader) { members(value, reader); };

void members(Is<sql::TableName> auto& table, const auto& member) {
  member("schema", table.schema);
  member("name", table.name);
}

void members(Is<sql::Column> auto& column, const auto& member) {
  member("name", column.name);
  member("type", column.type);
}

std::string encode(const auto& state) {
  return nlohmann::json(state).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void decode(const Table& table, const std::string& name, const std::string& text, auto& state) {
  try {
    nlohmann::json::parse(text).get_to(state);
  } catch (const nlohmann::json::exception& error) {
    throw damaged(table.name.text(), name, error.what());
  }
}

}  // namespace granary::format

template <granary::format::HasMembers Value>
struct nlohmann::adl_serializer<Value> {
  static void to_json(json& to, const Value& value) { members(value, granary::format::MemberWriter{to}); }
  static void from_json(const json& from, Value& value) { members(value, granary::format::MemberReader{from}); }
};

template <>
struct nlohmann::adl_serializer<granary::sql::Type> {
  static void to_json(json& to, const granary::sql::Type& type) { to = type.name(); }
  static void from_json(const json& from, granary::sql::Type& type) { type = from.get<std::string>(); }
};

template <>
struct nlohmann::adl_serializer<granary::Instant> {
  static void to_json(json& to, const granary::Instant& instant) { to = instant.time_since_epoch().count(); }
  static void from_json(const json& from, granary::Instant& instant) {
    instant = granary::Instant(std::chrono::microseconds(from.get<int64_t>()));
  }
};

template <class Value>
struct nlohmann::adl_serializer<std::optional<Value>> {
  static void to_json(json& to, const std::optional<Value>& value) { to = value ? json(*value) : json(); }
  static void from_json(const json& from, std::optional<Value>& value) {
    value = from.is_null() ? std::nullopt : std::optional(from.get<Value>());
  }
};
