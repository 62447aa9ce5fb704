#include "sql/trino/types.hpp"

#include "sql/print.hpp"

namespace granary::sql::trino {
namespace {

using enum Family;

constexpr std::string_view plain_characters = "abcdefghijklmnopqrstuvwxyz0123456789_";

std::string composite_of(const Type& type, std::string (*spell)(const Type&)) {
  if (type.is(List)) return fmt("array({})", spell(type.element()));
  const Type row = layout_of(type);
  Names members;
  for (size_t i = 0; i < row.parts().size(); ++i)
    members.push_back(quote_name(storable_name(row.members()[i])) + " " + spell(row.parts()[i]));
  return fmt("row({})", join(members));
}

bool has_counterpart(const Type& type) {
  if (type.is(Time)) return type == "TIME";
  if (type.is(Timestamp)) return type == "TIMESTAMP" || type.has_zone();
  return !type.is(Enum) && !type.is(Map) && !type.is(Union) && !type.is(Other);
}

}  // namespace

Type supported(const Type& type) {
  if (!has_counterpart(type))
    throw Untranslatable(fmt("the type {}", type), type.name().substr(0, type.name().find('(')));
  if (contains(type.members(), "")) throw Untranslatable("a struct whose members have no names", "row");
  for (const Type& part : type.parts()) supported(part);
  return type;
}

bool is_varchar(const Type& type) {
  return type.is(Text) || type.is(Json) || type.is(Uuid);
}

bool is_composite(const Type& type) {
  return type.is_nested() || type.is(Interval);
}

Type layout_of(const Type& type) {
  static const Type interval = "STRUCT(months BIGINT, days BIGINT, microseconds BIGINT)";
  return type.is(Interval) ? interval : type;
}

std::string spelling_of(const Type& type) {
  constexpr int integer_digits = 10;
  constexpr int bigint_digits = 19;
  constexpr int most_digits = 38;
  switch (type.family()) {
    case Null:
      return "integer";
    case Boolean:
      return "boolean";
    case Integer:
      if (type.digits() <= integer_digits && type != "UINTEGER") return "integer";
      if (type.digits() <= bigint_digits) return "bigint";
      [[fallthrough]];
    case Decimal:
      return fmt("decimal({},{})", std::min(type.digits(), most_digits), type.scale());
    case Float:
      return type == "FLOAT" ? "real" : "double";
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
      return composite_of(type, spelling_of);
  }
}

std::string spelling_as_texts(const Type& type) {
  return is_composite(type) ? composite_of(type, spelling_as_texts) : "varchar";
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
