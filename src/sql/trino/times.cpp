#include "sql/trino/times.hpp"

#include <map>

namespace granary::sql::trino {
namespace {

using enum Family;

constexpr int64_t microseconds_a_day = 86'400'000'000;
constexpr std::string_view fraction = "CAST(substr(CAST(#0 AS varchar), -6) AS bigint)";

// "0" for one that is known to be.
Names parts_of(Translator& translator, const Typed& interval) {
  const Typed value = translator.converted(interval, Type("INTERVAL"));
  Names parts;
  size_t at = 0;
  for (size_t i = 1; i <= layout_of(value.type).parts().size(); ++i) {
    if (!value.value) {
      parts.push_back(fmt("{}[{}]", value.sql, i));
      continue;
    }
    const size_t start = value.value->find('"', at) + 1;
    at = value.value->find('"', start) + 1;
    parts.push_back(value.value->substr(start, at - start - 1));
  }
  return parts;
}

// As Trino names it, if it has a name for it.
std::string unit_of(const std::string& written) {
  static const std::map<std::string, std::string> others{
      {"y", "year"},           {"yr", "year"},          {"mon", "month"},       {"d", "day"},
      {"dayofmonth", "day"},   {"w", "week"},           {"weekofyear", "week"}, {"h", "hour"},
      {"hr", "hour"},          {"m", "minute"},         {"min", "minute"},      {"sec", "second"},
      {"msec", "millisecond"}, {"usec", "microsecond"}, {"dayofweek", "dow"},   {"weekday", "dow"},
      {"dayofyear", "doy"}};
  std::string unit = lower(written);
  if (unit == "s" || unit == "ms" || unit == "us")
    return unit == "s" ? "second" : unit == "ms" ? "millisecond" : "microsecond";
  if (unit.ends_with('s')) unit.pop_back();
  return others.contains(unit) ? others.at(unit) : unit;
}

std::string interval_part(Translator& translator, const Application& call, const std::string& unit) {
  static const std::map<std::string, std::string_view> patterns{
      {"year", "#0[1] / 12"},
      {"month", "#0[1] % 12"},
      {"day", "#0[2]"},
      {"hour", "#0[3] / 3600000000"},
      {"minute", "#0[3] / 60000000 % 60"},
      {"second", "#0[3] / 1000000 % 60"},
      {"epoch", "#0[1] / 12 * 31557600 + (#0[1] % 12 * 30 + #0[2]) * 86400 + #0[3] / 1e6"},
  };
  if (!patterns.contains(unit)) throw call.refusal("for the part " + unit);
  return translator.fill(patterns.at(unit), {call.args.back().sql});
}

// A time is put on some day.
std::string as_timestamp(Translator& translator, const Typed& value) {
  return value.type.is(Time) ? fmt("CAST('2000-01-01 ' || CAST({} AS varchar) AS timestamp(6))", value.sql)
                             : translator.as(value, "TIMESTAMP");
}

// A month from the 31st is whole on the last day of a shorter one.
std::string whole_months(std::string_view start, std::string_view end) {
  const std::string months = fmt("date_diff('month', date_trunc('month', {}), date_trunc('month', {}))", start, end);
  return fmt("({0} - IF(date_add('month', {0}, {1}) > {2}, 1, 0))", months, start, end);
}

}  // namespace

std::string interval_of(const std::string& months, const std::string& days, const std::string& microseconds) {
  const auto is_zero = [](const std::string& part) { return part == "0"; };
  const std::string& known = !is_zero(microseconds) ? microseconds : !is_zero(days) ? days : months;
  return fmt("IF(({}) IS NOT NULL, {})", known,
             cast_to(fmt("ROW({}, {}, {})", months, days, microseconds), Type("INTERVAL")));
}

std::string interval_length(Translator& translator, const Typed& interval) {
  return translator.fill(fmt("((#0[1] * 30 + #0[2]) * {} + #0[3])", microseconds_a_day), {interval.sql});
}

std::string to_microseconds(Translator& translator, const std::string& timestamp) {
  return translator.fill(
      fmt("(date_diff('second', TIMESTAMP '1970-01-01 00:00:00', date_trunc('second', #0)) * 1000000 + {})", fraction),
      {timestamp});
}

std::string from_microseconds(const std::string& count) {
  return fmt("CAST(at_timezone(from_unixtime_nanos(CAST({} AS decimal(30,0)) * 1000), 'UTC') AS timestamp(6))", count);
}

std::string shifted(Translator& translator, std::string timestamp, const Typed& interval, const std::string& times) {
  const Names parts = parts_of(translator, interval);
  const auto count = [&](const std::string& part) {
    return times == "1" ? part : fmt("{} * CAST({} AS bigint)", times, part);
  };
  if (parts[0] != "0") timestamp = fmt("date_add('month', {}, {})", count(parts[0]), timestamp);
  if (parts[1] != "0") timestamp = fmt("date_add('day', {}, {})", count(parts[1]), timestamp);
  if (parts[2] == "0") return timestamp;
  if (parts[2].ends_with("000"))
    return fmt("date_add('millisecond', {}, {})", count(parts[2].substr(0, parts[2].size() - 3)), timestamp);
  return from_microseconds(fmt("{} + {}", to_microseconds(translator, timestamp), count(parts[2])));
}

std::string time_arithmetic(Translator& translator, const Application& call) {
  const std::string& op = call.node.name;
  const auto rank = [](const Typed& value) { return value.type.is_moment() ? 0 : value.type.is_number() ? 2 : 1; };
  const bool is_swapped = op != "-" && rank(call.args[0]) > rank(call.args[1]);
  const Typed& left = call.args[is_swapped ? 1 : 0];
  const Typed& right = call.args[is_swapped ? 0 : 1];
  const auto timestamp = [&](const Typed& value) { return as_timestamp(translator, value); };
  if (op == "*" && left.type.is(Interval) && right.type.is(Integer)) {
    return translator.fill(interval_of("#0[1] * #1", "#0[2] * #1", "#0[3] * #1"),
                           {left.sql, translator.as(right, "BIGINT")});
  }
  if (op != "+" && op != "-") throw call.refusal();
  if (call.result.is(Date)) return fmt("date_add('day', {}{}, {})", op, translator.as(right, "BIGINT"), left.sql);
  if (call.result.is(Integer))
    return fmt("date_diff('day', {}, {})", translator.as(right, "DATE"), translator.as(left, "DATE"));
  if (call.result.is(Timestamp) && right.type.is(Time))
    return cast_to(fmt("CAST({} AS varchar) || ' ' || CAST({} AS varchar)", left.sql, right.sql), call.result);
  if (call.result.is(Timestamp)) return shifted(translator, timestamp(left), right, op == "+" ? "1" : "-1");
  if (call.result.is(Time)) {
    const Typed later{shifted(translator, timestamp(left), right, op == "+" ? "1" : "-1"), Type("TIMESTAMP")};
    return translator.converted(later, call.result).sql;
  }
  if (!call.result.is(Interval)) throw call.refusal();
  if (left.type.is(Interval)) {
    const auto part = [&](int index) { return fmt("#0[{0}] {1} #1[{0}]", index, op); };
    return translator.fill(interval_of(part(1), part(2), part(3)), {left.sql, translator.as(right, "INTERVAL")});
  }
  const std::string length =
      fmt("({} - {})", to_microseconds(translator, timestamp(left)), to_microseconds(translator, timestamp(right)));
  return translator.fill(interval_of("0", fmt("#0 / {}", microseconds_a_day), fmt("#0 % {}", microseconds_a_day)),
                         {length});
}

std::string date_part(Translator& translator, const Application& call) {
  static const std::map<std::string, std::string> patterns{
      {"year", "year(#0)"},
      {"quarter", "quarter(#0)"},
      {"month", "month(#0)"},
      {"week", "week(#0)"},
      {"day", "day(#0)"},
      {"dow", "day_of_week(#0) % 7"},
      {"isodow", "day_of_week(#0)"},
      {"doy", "day_of_year(#0)"},
      {"isoyear", "year_of_week(#0)"},
      {"yearweek", "year_of_week(#0) * 100 + week(#0)"},
      {"decade", "year(#0) / 10"},
      {"hour", "hour(#0)"},
      {"minute", "minute(#0)"},
      {"second", "second(#0)"},
      {"millisecond", fmt("second(#0) * 1000 + {} / 1000", fraction)},
      {"microsecond", fmt("second(#0) * 1000000 + {}", fraction)},
  };
  const std::string unit = unit_of(call.args.size() == 1 ? call.node.name : call.constant(0));
  const Typed& value = call.args.back();
  if (value.type.is(Interval)) return cast_to(interval_part(translator, call, unit), call.result);
  const std::string moment = value.type.is(Time) ? value.sql : translator.as(value, "TIMESTAMP");
  if (unit == "epoch" && !value.type.is(Time)) return fmt("({} / 1e6)", to_microseconds(translator, moment));
  if (!patterns.contains(unit)) throw call.refusal("for the part " + unit);
  return cast_to(translator.fill(patterns.at(unit), {moment}), call.result);
}

std::string date_trunc(Translator& translator, const Application& call) {
  const std::string unit = unit_of(call.constant(0));
  if (!call.result.is_moment() ||
      !contains({"year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond"}, unit))
    throw call.refusal("for the part " + unit);
  return cast_to(fmt("date_trunc('{}', {})", unit, translator.as(call.args[1], "TIMESTAMP")), call.result);
}

// date_diff counts the boundaries between two times, and date_sub the whole units.
std::string date_diff(Translator& translator, const Application& call) {
  static const std::map<std::string, int64_t> lengths{{"week", 7 * microseconds_a_day},
                                                      {"day", microseconds_a_day},
                                                      {"hour", 3'600'000'000},
                                                      {"minute", 60'000'000},
                                                      {"second", 1'000'000},
                                                      {"millisecond", 1000},
                                                      {"microsecond", 1}};
  static const std::map<std::string, int> months{{"year", 12}, {"quarter", 3}, {"month", 1}};
  const std::string unit = unit_of(call.constant(0));
  const Names ends{as_timestamp(translator, call.args[1]), as_timestamp(translator, call.args[2])};
  const bool counts_boundaries = call.node.name.ends_with("diff") && unit != "microsecond";
  if (counts_boundaries && unit == "week")
    return translator.fill("(date_diff('day', CAST(#0 AS date), CAST(#1 AS date)) / 7)", ends);
  if (counts_boundaries && (lengths.contains(unit) || months.contains(unit)))
    return translator.fill(fmt("date_diff('{0}', date_trunc('{0}', #0), date_trunc('{0}', #1))", unit), ends);
  if (months.contains(unit)) {
    return translator.fill(
        fmt("(IF(#0 <= #1, {}, -{}) / {})", whole_months("#0", "#1"), whole_months("#1", "#0"), months.at(unit)), ends);
  }
  if (!lengths.contains(unit)) throw call.refusal("for the part " + unit);
  return fmt("(({} - {}) / {})", to_microseconds(translator, ends[1]), to_microseconds(translator, ends[0]),
             lengths.at(unit));
}

std::string change_zone(Translator& translator, const Application& call) {
  if (call.args.size() != 2 || !call.args[0].type.is(Text) || !call.args[1].type.is_moment()) throw call.refusal();
  const Oracle::Value& zone = call.args[0].value;
  if (zone && !zone->contains('/') && !contains({"utc", "gmt", "cet", "eet", "wet"}, lower(*zone)))
    throw call.refusal("with a zone that is not named like America/New_York");
  const auto wall = [](const std::string& utc) {
    return fmt("CAST(at_timezone(with_timezone({}, 'UTC'), #0) AS timestamp(6))", utc);
  };
  const Names args{call.args[0].sql, translator.as(call.args[1], "TIMESTAMP")};
  if (!call.result.has_zone()) return translator.fill(wall("#1"), args);
  // Of a time that comes twice DuckDB takes the second, and one that is skipped has the offset from before.
  const auto by_offset_of = [&](int days) {
    const std::string probe = fmt("date_add('day', {}, date_trunc('second', #1))", days);
    return fmt("date_add('second', date_diff('second', {}, {}), #1)", wall(probe), probe);
  };
  return translator.fill(fmt("IF({} = #1, {}, {})", wall(by_offset_of(1)), by_offset_of(1), by_offset_of(-1)), args);
}

}  // namespace granary::sql::trino
