#include "sql/type.hpp"

#include <algorithm>
#include <map>

namespace granary::sql {
namespace {

using enum Family;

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

// Takes a member's name, if it has one, from the front of its declaration.
std::string take_name(std::string_view& member) {
  std::string name;
  size_t end = member.find_first_of(" (");
  if (member.starts_with('"')) {
    for (end = 1; end < member.size() && (member[end] != '"' || member.substr(end).starts_with("\"\""));
         end += member[end] == '"' ? 2U : 1U)
      name += member[end];
    ++end;
  } else {
    name = member.substr(0, end);
  }
  if (end >= member.size() || member[end] != ' ' || member.substr(end).starts_with(" WITH TIME ZONE")) return {};
  member.remove_prefix(end + 1);
  return name;
}

// With the digits of an integer.
const std::map<std::string_view, std::pair<Family, int>>& simple_types() {
  static const std::map<std::string_view, std::pair<Family, int>> types{
      {"\"NULL\"", {Null, 0}},
      {"BOOLEAN", {Boolean, 0}},
      {"TINYINT", {Integer, 3}},
      {"UTINYINT", {Integer, 3}},
      {"SMALLINT", {Integer, 5}},
      {"USMALLINT", {Integer, 5}},
      {"INTEGER", {Integer, 10}},
      {"UINTEGER", {Integer, 10}},
      {"BIGINT", {Integer, 19}},
      {"UBIGINT", {Integer, 20}},
      {"HUGEINT", {Integer, 39}},
      {"UHUGEINT", {Integer, 39}},
      {"FLOAT", {Float, 0}},
      {"DOUBLE", {Float, 0}},
      {"VARCHAR", {Text, 0}},
      {"JSON", {Json, 0}},
      {"UUID", {Uuid, 0}},
      {"BLOB", {Blob, 0}},
      {"DATE", {Date, 0}},
      {"TIME", {Time, 0}},
      {"TIME_NS", {Time, 0}},
      {"TIME WITH TIME ZONE", {Time, 0}},
      {"TIMESTAMP", {Timestamp, 0}},
      {"TIMESTAMP WITH TIME ZONE", {Timestamp, 0}},
      {"TIMESTAMP_S", {Timestamp, 0}},
      {"TIMESTAMP_MS", {Timestamp, 0}},
      {"TIMESTAMP_NS", {Timestamp, 0}},
      {"INTERVAL", {Interval, 0}},
  };
  return types;
}

}  // namespace

struct Type::Parsed {
  std::string name;
  Family family = Other;
  int digits = 0;
  int scale = 0;
  Names members;
  std::vector<Type> parts;
};

Type::Type(const std::string& name) {
  if (name.empty()) return;
  Parsed type{.name = name};
  const auto inside = [&] { return items_of(name.substr(name.find('(') + 1, name.size() - name.find('(') - 2)); };
  if (const auto found = simple_types().find(name); found != simple_types().end()) {
    std::tie(type.family, type.digits) = found->second;
  } else if (name.ends_with(']') && name.contains('[')) {
    type.family = List;
    type.parts = {name.substr(0, name.rfind('['))};
  } else if (name.starts_with("DECIMAL(") && inside().size() == 2) {
    type.family = Decimal;
    type.digits = std::stoi(inside()[0]);
    type.scale = std::stoi(inside()[1]);
  } else if (name.starts_with("ENUM(")) {
    type.family = Enum;
  } else if (name.starts_with("MAP(")) {
    type.family = Map;
    for (const std::string& item : inside()) type.parts.emplace_back(std::string(trim(item)));
  } else if (name.starts_with("STRUCT(") || name.starts_with("UNION(")) {
    type.family = name.starts_with("STRUCT(") ? Struct : Union;
    for (const std::string& item : inside()) {
      std::string_view member = trim(item);
      type.members.push_back(take_name(member));
      type.parts.emplace_back(std::string(member));
    }
  }
  parsed_ = std::make_shared<const Parsed>(std::move(type));
}

Type Type::decimal(int digits, int scale) {
  return fmt("DECIMAL({},{})", digits, scale);
}

Type Type::list_of(const Type& element) {
  return element.name() + "[]";
}

const Type::Parsed& Type::parsed() const {
  static const Parsed none;
  return parsed_ ? *parsed_ : none;
}

const std::string& Type::name() const {
  return parsed().name;
}

Family Type::family() const {
  return parsed().family;
}

bool Type::holds(Family wanted) const {
  return is(wanted) || std::ranges::any_of(parts(), [&](const Type& part) { return part.holds(wanted); });
}

int Type::digits() const {
  return parsed().digits;
}

int Type::scale() const {
  return parsed().scale;
}

const Names& Type::members() const {
  return parsed().members;
}

const std::vector<Type>& Type::parts() const {
  return parsed().parts;
}

}  // namespace granary::sql

std::format_context::iterator std::formatter<granary::sql::Type>::format(const granary::sql::Type& type,
                                                                         std::format_context& context) const {
  return std::formatter<std::string>::format(type.name(), context);
}
