#include "psa/convert.hpp"

#include "compile/zone.hpp"
#include "psa/types.hpp"

namespace granary::psa {
namespace {

using sql::call;
using sql::Expr;
using sql::try_cast;

const std::string zoned_type = "TIMESTAMP WITH TIME ZONE";

Expr only_if(const Expr& condition, const Expr& value) {
  return sql::if_else(condition, value, sql::null());
}

Expr matches(const Expr& text, const std::string& pattern) {
  return call("regexp_full_match", {text, sql::text(pattern)});
}

Expr trimmed(const Expr& text) {
  return call("trim", {text, sql::text(" \t\r\n")});
}

Expr replaced(const Expr& text, const std::string& pattern, const std::string& replacement) {
  return call("regexp_replace", {text, sql::text(pattern), sql::text(replacement), sql::text("g")});
}

Expr significant_digits(const Expr& number) {
  return call("trim", {replaced(number, R"([eE].*|\D)", ""), sql::text("0")});
}

Expr same_digits(const Expr& text, const Expr& number) {
  return sql::eq(significant_digits(text), significant_digits(sql::cast(number, "VARCHAR")));
}

// The cast, if casting back gives the value.
Expr reversible(const Expr& value, const std::string& from, const std::string& to) {
  return only_if(sql::same(try_cast(try_cast(value, to), from), value), try_cast(value, to));
}

Expr nested_from_json(const Expr& json, const std::string& type, bool declared) {
  const Expr text = only_if(call("json_valid", {json}), json);
  // The transform takes what the type has room for, and an inferred type has room for everything.
  if (declared) return call("try", {sql::cast(sql::cast(text, "JSON"), type)});
  const Expr kind = sql::text(type.ends_with(']') ? "ARRAY" : "OBJECT");
  return only_if(sql::eq(call("json_type", {text}), kind),
                 call("json_transform", {text, sql::cast(call("to_json", {sql::text(type)}), "VARCHAR")}));
}

// With a point and no thousands separators. NULL if those are misplaced. Profile follows the same rule.
Expr plain_number(const Expr& text, char decimal) {
  const Names& marks = thousands_marks(decimal);
  Names groupings;
  for (const std::string& mark : marks) {
    groupings.push_back(mark == "," ? R"((,\d{2,3})*,\d{3})" : fmt(R"(([{}]\d{{3}})+)", mark));
  }
  const std::string pattern =
      fmt(R"([^{}]*|[+-]?[1-9]\d{{0,2}}({})([{}]\d*)?([eE][+-]?\d+)?)", join(marks, ""), join(groupings, "|"), decimal);
  return only_if(matches(text, pattern),
                 call("translate", {text, sql::text(decimal + join(marks, "")), sql::text(".")}));
}

// Spreadsheets leave out a time of midnight, and seconds of zero, so one column has several forms.
Expr with_any_time(const std::string& format) {
  const size_t time = std::min({format.find("%H"), format.find("%I"), format.find("%-H"), format.find("%-I")});
  sql::Exprs formats{sql::text(format)};
  const std::string lead = time == std::string::npos ? format + " " : format.substr(0, time);
  const size_t last = lead.find_last_not_of(" T,");
  const bool ends_in_time =
      last != std::string::npos && (time == std::string::npos || !format.substr(time).contains("%d"));
  if (ends_in_time) {
    formats.push_back(sql::text(lead.substr(0, last + 1)));
    for (const char* clock : {"%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"})
      formats.push_back(sql::text(lead + clock));
  }
  return call("list_value", formats);
}

}  // namespace

Expr Converter::to_utc(const Expr& local) const {
  return timezone_ == "UTC" ? local : sql::cast(call("timezone", {sql::text(timezone_), local}), "TIMESTAMP");
}

Expr Converter::to_local(const Expr& utc) const {
  return compile::wall_time(utc, timezone_);
}

Expr Converter::number_from_text(const Expr& text, const std::string& type, bool declared) const {
  const Expr plain = spelling_.decimal ? plain_number(text, *spelling_.decimal) : text;
  const std::string whole = declared ? R"([+-]?\d+)" : R"(-?(0|[1-9]\d*))";
  const Expr number = try_cast(plain, type);
  const Expr is_numeral = matches(plain, fmt(R"(({}(\.\d*)?|-?\.\d+)([eE][+-]?\d+)?)", whole));
  const Expr exact = sql::all_of({is_numeral, same_digits(plain, number)});
  if (const auto room = capacity_of(type)) {
    const Expr short_enough = matches(plain, fmt(R"({}(\.\d{{0,{}}}0*)?)", whole, room->scale));
    return sql::case_of({short_enough, number, exact, number, sql::null()});
  }
  // To declare a floating type is to accept its nearest value for a fraction, though not for a whole number.
  const Expr is_fraction = sql::all_of({is_numeral, matches(plain, ".*[.eE].*"), call("isfinite", {number})});
  const Expr is_special = matches(plain, "(?i)[+-]?(nan|inf|infinity)");
  return only_if(sql::any_of({exact, is_special, sql::all_of({sql::boolean(declared), is_fraction})}), number);
}

Expr Converter::time_from_text(const Expr& text, const std::string& type) const {
  const std::string day = R"(\d{4}-\d\d-\d\d)";
  const std::string time = fmt(R"([ T]\d\d:\d\d(:\d\d(\.\d{{1,{}}}0*)?)?)", type == "TIMESTAMP_NS" ? 9 : 6);
  const auto from_local = [&](const Expr& local) {
    return type == "TIMESTAMP" ? to_utc(local) : reversible(local, "TIMESTAMP", type);
  };
  const Expr local = type == "TIMESTAMP_NS" ? try_cast(text, type) : from_local(try_cast(text, "TIMESTAMP"));
  // The engine reads a zone only straight after the seconds.
  const Expr with_seconds = replaced(text, R"(^(.{10}[ T]\d\d:\d\d)([^:]))", R"(\1:00\2)");
  const Expr zoned = try_cast(replaced(with_seconds, R"( ([Z+-]))", R"(\1)"), zoned_type);
  const Expr iso = sql::case_of({matches(text, fmt("{}({})?", day, time)), local,
                                 matches(text, day + time + R"( ?(Z|UTC|[+-]\d\d(:?\d\d)?))"),
                                 from_source(zoned, zoned_type, type, {}), sql::null()});
  if (!spelling_.date_format) return iso;
  const std::string& format = spelling_.date_format->value;
  const bool has_zone = format.contains("%z") || format.contains("%Z");
  const Expr parsed = call("try_strptime", {text, has_zone ? sql::text(format) : with_any_time(format)});
  // %Y takes "24" for the year 24.
  const Expr plausible = only_if(sql::infix(call("year", {parsed}), ">=", sql::integer(100)), parsed);
  return sql::coalesce({has_zone ? from_source(plausible, zoned_type, type, {}) : from_local(plausible), iso});
}

Expr Converter::from_source(const Expr& value, const std::string& from, const std::string& to, Hints hints) const {
  if (from == sources::utc_timestamp) return from_store(value, "TIMESTAMP", to);
  if (from == zoned_type) return from_store(sql::cast(value, "TIMESTAMP"), "TIMESTAMP", to);
  if (is_time(from) && to == "TIMESTAMP") return to_utc(from == to ? value : reversible(value, from, to));
  if (from == to) return value;
  if (to == "VARCHAR") return as_text(value, from);
  if (is_nested(from) && is_nested(to) && !hints.declared) return try_cast(value, to);
  if (from != "VARCHAR") {
    // By way of its text, a number is judged by its digits: 0.1 fits a DECIMAL, though no DOUBLE is quite that.
    const bool by_text = from == "JSON" || (is_number(from) && (is_number(to) || is_time(to)));
    if (!by_text) return reversible(value, from, to);
    const project::FileSettings plain{.date_format = spelling_.date_format};
    return Converter(timezone_, plain).from_source(sql::cast(value, "VARCHAR"), "VARCHAR", to, hints);
  }
  if (hints.values != nullptr && casts_plainly(*hints.values, to) && !(is_time(to) && spelling_.date_format)) {
    return to == "TIMESTAMP" ? to_utc(try_cast(value, to)) : try_cast(value, to);
  }
  if (is_number(to)) return number_from_text(trimmed(value), to, hints.declared);
  if (is_time(to)) return time_from_text(trimmed(value), to);
  // A type that the source declared is no more sure to have room than one that the project did.
  const bool is_inferred = !hints.declared && (hints.values == nullptr || !hints.values->is_empty());
  if (is_nested(to)) return nested_from_json(value, to, !is_inferred);
  if (to == "JSON") return sql::coalesce({try_cast(value, to), call("to_json", {value})});
  if (to == "BLOB") return sql::coalesce({try_cast(value, to), call("encode", {value})});
  const Expr cast = try_cast(trimmed(value), to);
  if (to == "TIME") return only_if(matches(trimmed(value), R"(\d\d?:\d\d(:\d\d(\.\d{1,6}0*)?)?)"), cast);
  return to == "BOOLEAN" && !hints.declared ? only_if(matches(trimmed(value), "(?i)true|false"), cast) : cast;
}

Expr Converter::from_store(const Expr& value, const std::string& from, const std::string& to) const {
  if (from == to) return value;
  if (from == "TIMESTAMP" && (to == "DATE" || to == "VARCHAR")) return from_source(to_local(value), from, to, {});
  return from_source(value, from, to, {});
}

Expr as_text(const Expr& value, const std::string& type) {
  if (type == "VARCHAR") return value;
  return sql::cast(is_nested(type) ? call("to_json", {value}) : value, "VARCHAR");
}

Expr was_lost(const Expr& value, const std::string& type, const Expr& converted) {
  const Expr given = type == "VARCHAR" ? sql::infix(trimmed(value), "<>", sql::text("")) : sql::not_null(value);
  return sql::all_of({sql::is_null(converted), given});
}

Expr misfit_reason(const std::string& column, const Expr& text, const std::string& type) {
  constexpr int shown = 80;
  return call("concat", {sql::text(column + ": '"), call("left", {text, sql::integer(shown)}),
                         sql::text("' doesn't fit " + type)});
}

}  // namespace granary::psa
