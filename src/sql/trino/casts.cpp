#include <map>

#include "sql/trino/json.hpp"
#include "sql/trino/time_texts.hpp"

namespace granary::sql::trino {
namespace {

using enum Family;

// The integers whose type in Trino is wider than their own.
const std::map<std::string, std::string_view> ranges{
    {"TINYINT", "-128 AND 127"},  {"SMALLINT", "-32768 AND 32767"}, {"UTINYINT", "0 AND 255"},
    {"USMALLINT", "0 AND 65535"}, {"UINTEGER", "0 AND 4294967295"}, {"UBIGINT", "0 AND DECIMAL '18446744073709551615'"},
};

// From the digits that Java prints. DuckDB writes an exponent only outside this range.
constexpr std::string_view float_text =
    "CASE WHEN is_nan(#0) THEN 'nan' WHEN is_infinite(#0) THEN IF(#0 > 0, 'inf', '-inf') WHEN #0 = 0 THEN format('%s', "
    "#0) "
    "WHEN abs(#0) >= 1e-4 AND abs(#0) < 1e16 THEN "
    "regexp_replace(CAST(CAST(format('%s', #0) AS decimal(38,21)) AS varchar), '(\\.[0-9]+?)0+$', '$1') "
    "WHEN #0 IS NOT NULL THEN regexp_replace(format('%s', #0), '(?:\\.0)?E(-?)([0-9]+)', "
    "_m -> 'e' || IF(_m[1] = '', '+', '-') || IF(length(_m[2]) = 1, '0', '') || _m[2]) END";

constexpr std::string_view clock_text = "regexp_replace(CAST(#0 AS varchar), '\\.?0*$', '')";

Untranslatable no_cast(const Type& from, const Type& to) {
  return Untranslatable(fmt("a cast from {} to {}", from.name(), to.name()), "cast");
}

}  // namespace

std::string Translator::text_of(const Typed& value) {
  const Type& type = value.type;
  if (is_varchar(type)) return value.sql;
  if (type.is(Float)) return fill(float_text, {value.sql});
  if (type.is(Time)) return fill(clock_text, {value.sql});
  if (type.is(Timestamp)) return fmt("({}{})", fill(clock_text, {value.sql}), type.has_zone() ? " || '+00'" : "");
  if (is_composite(type) || type.is(Blob)) throw no_cast(type, Type("VARCHAR"));
  const std::string text = fmt("CAST({} AS varchar)", value.sql);
  return type.is(Decimal) && type.digits() == type.scale() ? fmt("replace({}, '0.', '.')", text) : text;
}

std::string Translator::as_json(const Typed& value) {
  constexpr int digits_of_double = 15;
  const Type& type = value.type;
  if (type.is(Json)) return value.sql;
  if (type.is(Null)) return "CAST(NULL AS varchar)";
  if (type.is(Float) || (type.is(Decimal) && type.digits() <= digits_of_double))
    return json_number(*this, as(value, "DOUBLE"));
  if (type.is_number() || type.is(Boolean)) return text_of(value);
  if (type.is(List)) {
    const Typed item{fresh("_item"), type.parts().at(0)};
    return fmt("('[' || array_join(transform({}, {} -> {}), ',', 'null') || ']')", value.sql, item.sql, as_json(item));
  }
  if (!is_composite(type)) return json_string(*this, text_of(value));
  const std::string row = fresh("_row");
  Names members;
  for (size_t i = 0; i < layout_of(type).parts().size(); ++i) {
    members.push_back(fmt("{} || ':' || coalesce({}, 'null')",
                          json_string(*this, quoted_text(layout_of(type).members()[i])),
                          as_json({fmt("{}[{}]", row, i + 1), layout_of(type).parts()[i]})));
  }
  return fmt("transform(ARRAY[{0}], {1} -> IF({1} IS NOT NULL, '{{' || array_join(ARRAY[{2}], ',') || '}}'))[1]",
             value.sql, row, join(members));
}

std::string Translator::from_text(const std::string& text, const Type& to) {
  const std::string numeral = fmt("regexp_replace(trim({}), '(?<=[0-9])_(?=[0-9])')", text);
  switch (to.family()) {
    case Boolean:
      return fill(
          "CASE WHEN lower(#0) IN ('yes', 'y') THEN true WHEN lower(#0) IN ('no', 'n') THEN false ELSE CAST(#0 AS "
          "boolean) END",
          {text});
    case Integer:
      return cast_to(fill("IF(regexp_like(#0, '[.eE]'), CAST(CAST(#0 AS decimal(38,18)) AS decimal(38,0)), CAST(#0 AS "
                          "decimal(38,0)))",
                          {numeral}),
                     to);
    case Decimal:
      return cast_to(numeral, to);
    case Float:
      // Java would take 1d and 1f for numbers.
      return cast_to(fill("regexp_replace(regexp_replace(regexp_replace(lower(#0), 'inf(inity)?$', 'Infinity'), "
                          "'nan$', 'NaN'), '(?<=[df])$', '?')",
                          {numeral}),
                     to);
    case Json:
      return fill("IF(json_parse(#0) IS NOT NULL, #0)", {text});
    case Uuid:
      return fmt(
          "CAST(CAST(regexp_replace(translate({}, '-{{}}', ''), '^(.{{8}})(.{{4}})(.{{4}})(.{{4}})(.{{12}})$', "
          "'$1-$2-$3-$4-$5') AS uuid) AS varchar)",
          text);
    case Date:
    case Timestamp:
    case Time:
      return time_from_text(*this, text, to);
    default:
      throw no_cast(Type("VARCHAR"), to);
  }
}

std::string Translator::conversion(const Typed& value, const Type& to) {
  const Type& from = value.type;
  if (to.is(Text)) return text_of(value);
  if (from.is(Text)) return from_text(value.sql, to);
  if (to.is(Json)) return as_json(value);
  if (from.is(Json) && (to.is_number() || to.is(Boolean) || to.is_moment()))
    return from_text(fmt("json_extract_scalar({}, '$')", value.sql), to);
  if (from.is(List) && to.is(List)) {
    const Typed item{fresh("_item"), from.parts().at(0)};
    return cast_to(fmt("transform({}, {} -> {})", value.sql, item.sql, converted(item, to.parts().at(0)).sql), to);
  }
  if (from.is(Struct) && to.is(Struct)) {
    const std::string row = fresh("_row");
    Names members;
    for (size_t i = 0; i < to.parts().size(); ++i) {
      const auto index = static_cast<size_t>(std::ranges::find(from.members(), lower(to.members()[i]), lower) -
                                             from.members().begin());
      members.push_back(index == from.members().size()
                            ? "NULL"
                            : converted({fmt("{}[{}]", row, index + 1), from.parts()[index]}, to.parts()[i]).sql);
    }
    return fmt("transform(ARRAY[{0}], {1} -> IF({1} IS NOT NULL, {2}))[1]", value.sql, row,
               cast_to(fmt("ROW({})", join(members)), to));
  }
  // A tie goes to the even number.
  if (from.is(Float) && to.is(Integer))
    return cast_to(fill("IF(abs(#0 - truncate(#0)) = 0.5, 2 * round(#0 / 2), #0)", {value.sql}), to);
  if (from.is(Float) && to.is(Decimal)) {
    const std::string whole = fmt("CAST(round(CAST({} AS double) * 1e{}) AS decimal(38,0))", value.sql, to.scale());
    return cast_to(to.scale() == 0 ? whole : fmt("{} * DECIMAL '0.{:0>{}}'", whole, 1, to.scale()), to);
  }
  const auto counts = [](const Type& type) { return type.is_number() || type.is(Boolean); };
  // Before 1970, Trino's own cast can be a second out.
  if (from.is(Timestamp) && to.is(Time)) return cast_to(fmt("substr(CAST({} AS varchar), -15)", value.sql), to);
  if ((counts(from) && counts(to)) || (from.is_moment() && to.is_moment()))
    return spelling_of(from) == spelling_of(to) ? value.sql : cast_to(value.sql, to);
  throw no_cast(from, to);
}

Typed Translator::converted(const Typed& value, const Type& to) {
  if (value.type == to) return value;
  // One that has no type may still fail, as error() does.
  if (value.type.is(Null))
    return value.constant ? literal_of({}, to) : Typed{fmt("IF({} IS NULL, {})", value.sql, cast_to("NULL", to)), to};
  if (value.constant) {
    const bool is_plain = value.value && value.type == "INTEGER" && to == "BIGINT";
    if (const std::optional<Typed> constant =
            folded(is_plain ? literal(*value.value, to.name()) : cast(value.constant, to.name())))
      return *constant;
  }
  const std::string sql = conversion(value, to);
  const auto range = ranges.find(to.name());
  if (range == ranges.end()) return {sql, to};
  // It fails as a cast does, so that try() takes it for one.
  return {fill(fmt("IF(#0 BETWEEN {}, #0, {})", range->second,
                   cast_to(fmt("CAST(#0 AS varchar) || ' as {}'", to.name()), to)),
               {sql}),
          to};
}

}  // namespace granary::sql::trino
