#include "sql/trino/types.hpp"

#include <map>

#include "sql/print.hpp"

namespace granary::sql::trino {
namespace {

using enum Family;

constexpr std::string_view plain_characters = "abcdefghijklmnopqrstuvwxyz0123456789_";

// Parted at the commas that stand outside all quotes and parentheses.
Names items_of(std::string_view list) {
  Names items(1);
  int depth = 0;
  char quote = 0;
  for (const char c : list) {
    if (quote != 0 || c == '"' || c == '\'') {
      quote = quote == 0 ? c : quote == c ? '\0' : quote;
    } else if (c == ',' && depth == 0) {
      items.emplace_back();
      continue;
    } else {
      depth += (c == '(' ? 1 : 0) - (c == ')' ? 1 : 0);
    }
    items.back() += c;
  }
  return items;
}

// Takes a member's name from the front of its declaration.
std::string take_name(std::string_view& member) {
  std::string name;
  size_t end = member.find(' ');
  if (member.starts_with('"')) {
    for (end = 1; member.at(end) != '"' || member.at(end + 1) == '"'; end += member[end] == '"' ? 2U : 1U)
      name += member[end];
    ++end;
  } else {
    name = member.substr(0, end);
  }
  if (end == std::string_view::npos) throw Untranslatable("a struct whose members have no names", "row");
  member.remove_prefix(end + 1);
  return name;
}

std::string row_of(const Type& type, std::string (Type::*spelling)() const) {
  if (type.is(List)) return fmt("array({})", (type.parts[0].*spelling)());
  Names members;
  for (size_t i = 0; i < type.parts.size(); ++i)
    members.push_back(quote_name(storable_name(type.members[i])) + " " + (type.parts[i].*spelling)());
  return fmt("row({})", join(members));
}

}  // namespace

Type Type::of(const std::string& spelling) {
  const std::string_view name = spelling;
  static const std::map<std::string_view, std::pair<Family, int>> simple{
      {"\"NULL\"", {Null, 0}},       {"BOOLEAN", {Boolean, 0}},
      {"TINYINT", {Integer, 3}},     {"UTINYINT", {Integer, 3}},
      {"SMALLINT", {Integer, 5}},    {"USMALLINT", {Integer, 5}},
      {"INTEGER", {Integer, 10}},    {"UINTEGER", {Integer, 11}},
      {"BIGINT", {Integer, 19}},     {"UBIGINT", {Integer, 20}},
      {"HUGEINT", {Integer, 38}},    {"UHUGEINT", {Integer, 38}},
      {"FLOAT", {Float, 0}},         {"DOUBLE", {Float, 0}},
      {"VARCHAR", {Text, 0}},        {"JSON", {Json, 0}},
      {"UUID", {Uuid, 0}},           {"BLOB", {Blob, 0}},
      {"DATE", {Date, 0}},           {"TIME", {Time, 0}},
      {"TIMESTAMP", {Timestamp, 0}}, {"TIMESTAMP WITH TIME ZONE", {Timestamp, 0}},
  };
  Type type{.name = std::string(name)};
  const auto inside = [&] { return items_of(name.substr(name.find('(') + 1, name.size() - name.find('(') - 2)); };
  if (const auto found = simple.find(name); found != simple.end()) {
    std::tie(type.family, type.digits) = found->second;
  } else if (name == "INTERVAL") {
    type.family = Interval;
    type.members = {"months", "days", "microseconds"};
    type.parts.assign(type.members.size(), of("BIGINT"));
  } else if (name.ends_with(']')) {
    type.family = List;
    type.parts = {of(spelling.substr(0, name.rfind('[')))};
  } else if (name.starts_with("DECIMAL(")) {
    type.family = Decimal;
    type.digits = std::stoi(inside().at(0));
    type.scale = std::stoi(inside().at(1));
  } else if (name.starts_with("STRUCT(")) {
    type.family = Struct;
    for (const std::string& item : inside()) {
      std::string_view member = trim(item);
      type.members.push_back(take_name(member));
      type.parts.push_back(of(std::string(member)));
    }
  } else {
    throw Untranslatable(fmt("the type {}", name), std::string(name.substr(0, name.find('('))));
  }
  return type;
}

std::string Type::in_trino() const {
  constexpr int integer_digits = 10;
  constexpr int bigint_digits = 19;
  switch (family) {
    case Null:
      return "integer";
    case Boolean:
      return "boolean";
    case Integer:
      if (digits <= bigint_digits) return digits <= integer_digits ? "integer" : "bigint";
      [[fallthrough]];
    case Decimal:
      return fmt("decimal({},{})", digits, scale);
    case Float:
      return name == "FLOAT" ? "real" : "double";
    case Text:
    case Json:
    case Uuid:
      return "varchar";
    case Blob:
      return "varbinary";
    case Date:
      return "date";
    case Time:
      return "time(6)";
    case Timestamp:
      return "timestamp(6)";
    default:
      return row_of(*this, &Type::in_trino);
  }
}

std::string Type::as_texts() const {
  return is_nested() ? row_of(*this, &Type::as_texts) : "varchar";
}

std::string storable_name(const std::string& name) {
  constexpr size_t longest = 64;
  constexpr size_t digest_length = 8;
  std::string plain = lower(name);
  if (!plain.empty() && plain.size() <= longest && plain.find_first_not_of(plain_characters) == std::string::npos)
    return plain;
  const std::string mark = digest(plain).substr(0, digest_length);
  plain.resize(std::min(plain.size(), longest));
  for (char& c : plain) c = plain_characters.contains(c) ? c : '_';
  return plain + "_" + mark;
}

std::string quoted_text(std::string_view value) {
  return enclosed(value, '\'');
}

}  // namespace granary::sql::trino
