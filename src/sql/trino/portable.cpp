#include "sql/trino/portable.hpp"

#include <functional>

namespace granary::sql::trino {
namespace {

using enum Family;

// Trino has no infinite dates, so these stand for them.
const std::vector<std::pair<std::string, std::string>> infinities{{"infinity", "294000-01-01"},
                                                                  {"-infinity", "-290000-01-01"}};

Expr swapping_infinities(const Expr& value, const Type& type, bool to_finite) {
  const std::string plain = type.is(Date) ? "DATE" : "TIMESTAMP";
  const Expr moment = cast(value, plain);
  Exprs branches;
  for (const auto& [infinite, finite] : infinities) {
    branches.push_back(eq(moment, literal(to_finite ? infinite : finite, plain)));
    branches.push_back(literal(to_finite ? finite : infinite, plain));
  }
  branches.push_back(moment);
  return case_of(branches);
}

Expr replaced(const Expr& value, const char* old_text, const char* new_text) {
  return call("replace", {value, text(old_text), text(new_text)});
}

Expr moment_text(const Expr& moment, const Type& type) {
  const Expr year = call("year", {moment});
  const Expr rest = call("strftime", {moment, text(type.is(Date) ? "-%m-%d" : "-%m-%d %H:%M:%S.%f")});
  return infix(
      if_else(infix(year, "<", integer(0)), call("printf", {text("%05d"), year}), call("printf", {text("%04d"), year})),
      "||", rest);
}

Expr each_of(const Expr& list, int depth, const std::function<Expr(const Expr&)>& map) {
  const Expr item = make({.kind = ExprKind::Variable, .name = fmt("_item_{}", depth)});
  return call("list_transform", {list, make({.kind = ExprKind::Lambda, .args = {item, map(item)}})});
}

Exprs interval_parts(const Expr& value) {
  const auto part = [&](const char* name, int64_t factor) {
    return infix(call("date_part", {text(name), value}), "*", integer(factor));
  };
  constexpr int64_t minute = 60'000'000;
  return {infix(part("year", 12), "+", part("month", 1)), part("day", 1),
          infix(infix(part("hour", 60 * minute), "+", part("minute", minute)), "+", part("microsecond", 1))};
}

Expr to_json(const Expr& value, const Type& type, int depth) {
  if (type.is(Blob)) throw Untranslatable("a BLOB inside a list or a struct");
  if (!is_composite(type)) return call("to_json", {to_portable(value, type)});
  if (type.is(List)) {
    return call("to_json", {each_of(value, depth,
                                    [&](const Expr& item) { return to_json(item, type.parts().at(0), depth + 1); })});
  }
  Exprs members = type.is(Interval) ? interval_parts(value) : Exprs(layout_of(type).parts().size());
  for (size_t i = 0; i < members.size(); ++i)
    members[i] = to_json(members[i] ? members[i] : call("struct_extract", {value, text(layout_of(type).members()[i])}),
                         layout_of(type).parts()[i], depth);
  return if_else(is_null(value), null(), call("json_array", members));
}

Expr from_json(const Expr& json, const Type& type, int depth) {
  const Expr plain = call("json_extract_string", {json, text("$")});
  if (!is_composite(type)) return from_portable(plain, type);
  Expr value;
  Exprs members;
  for (size_t i = 0; i < layout_of(type).members().size(); ++i)
    members.push_back(
        from_json(call("json_extract", {json, text(fmt("$[{}]", i))}), layout_of(type).parts()[i], depth));
  if (type.is(List)) {
    value = each_of(call("json_extract", {json, text("$[*]")}), depth,
                    [&](const Expr& item) { return from_json(item, type.parts().at(0), depth + 1); });
  } else if (type.is(Interval)) {
    value = infix(
        infix(call("to_months", {cast(members[0], "INTEGER")}), "+", call("to_days", {cast(members[1], "INTEGER")})),
        "+", call("to_microseconds", {members[2]}));
  } else {
    for (size_t i = 0; i < members.size(); ++i) members[i] = named(layout_of(type).members()[i], members[i]);
    value = call("struct_pack", members);
  }
  return if_else(is_null(plain), null(), value);
}

}  // namespace

Expr to_portable(const Expr& value, const Type& type) {
  if (is_composite(type)) return cast(to_json(value, type, 0), "VARCHAR");
  if (type.is(Blob)) return call("to_base64", {value});
  if (type.is_moment()) return moment_text(swapping_infinities(value, type, true), type);
  const Expr plain = cast(value, "VARCHAR");
  return type.is(Float) ? replaced(replaced(replaced(plain, "-nan", "nan"), "nan", "NaN"), "inf", "Infinity") : plain;
}

Expr from_portable(const Expr& portable, const Type& type) {
  if (type.is(Null)) return null();
  if (is_composite(type)) return cast(from_json(portable, type, 0), type.name());
  if (type.is(Blob)) return call("from_base64", {portable});
  return cast(type.is_moment() ? swapping_infinities(call("ltrim", {portable, text("+")}), type, false) : portable,
              type.name());
}

std::string from_portable(const std::string& portable, const Type& type) {
  if (type.is(Blob)) return fmt("from_base64({})", portable);
  const std::string texts =
      is_composite(type) ? fmt("CAST(json_parse({}) AS {})", portable, spelling_as_texts(type)) : portable;
  return fmt("CAST({} AS {})", texts, spelling_of(type));
}

std::string from_parquet(const std::string& value, const Type& type) {
  if (!type.is_moment()) return value;
  const auto end = [&](size_t index) { return from_portable(quoted_text(infinities[index].second), type); };
  return fmt("greatest(least({}, {}), {})", value, end(0), end(1));
}

bool lands_as_it_is(const Type& type) {
  return !is_composite(type) && !type.is(Time);
}

Expr to_landed(const Expr& value, const Type& type) {
  if (!lands_as_it_is(type) || is_varchar(type)) return to_portable(value, type);
  return type.is_moment() ? swapping_infinities(value, type, true)
                          : cast(value, type.is(Blob) ? type.name() : spelling_of(type));
}

}  // namespace granary::sql::trino
