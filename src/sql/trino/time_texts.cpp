#include "sql/trino/time_texts.hpp"

#include <map>

namespace granary::sql::trino {
namespace {

using enum Family;

// Each of a format's pieces is either "%" and a specifier, or "=" and plain text.
Names pieces_of(const std::string& format) {
  Names pieces;
  for (size_t at = 0; at < format.size(); ++at) {
    if (format[at] == '%' && format.substr(at, 2) != "%%") {
      const size_t length = format.substr(at, 2) == "%-" ? 3 : 2;
      pieces.push_back(format.substr(at, length));
      at += length - 1;
      continue;
    }
    if (pieces.empty() || !pieces.back().starts_with('=')) pieces.emplace_back("=");
    pieces.back() += format[at];
    if (format[at] == '%') ++at;
  }
  return pieces;
}

// In the language of date_format().
const std::map<std::string, std::string> specifiers{
    {"%Y", "%Y"},  {"%y", "%y"},  {"%m", "%m"},  {"%d", "%d"},  {"%H", "%H"}, {"%M", "%i"}, {"%S", "%s"},
    {"%I", "%h"},  {"%p", "%p"},  {"%b", "%b"},  {"%B", "%M"},  {"%a", "%a"}, {"%A", "%W"}, {"%j", "%j"},
    {"%-m", "%c"}, {"%-d", "%e"}, {"%-H", "%k"}, {"%-I", "%l"}, {"%V", "%v"}, {"%G", "%x"}};

// Four groups each, the second of the date's being its separator.
constexpr std::string_view date_pattern = R"(([0-9]{1,6})([-/ \\])([0-9]{1,2})\2([0-9]{1,2}))";
constexpr std::string_view clock_pattern = R"(([0-9]{1,2}):([0-9]{1,2})(?::([0-9]{1,2})(?:\.([0-9]{1,6})?[0-9]*)?)?)";
constexpr std::string_view after_seconds = R"((?<=:[0-9][0-9]:[0-9][0-9]|[.0-9]{3}|\.[0-9]))";
// Two groups.
constexpr std::string_view offset_pattern = "(?:Z|([+-][0-9]{2})(?::?([0-9]{2}))?)";

std::string group(size_t index) {
  return fmt("_m[{}]", index);
}

// Each of the parts is SQL for its digits, or NULL for none.
std::string date_of(const std::string& year, const std::string& month, const std::string& day) {
  return fmt("lpad({0}, greatest(4, length({0})), '0') || '-' || {1} || '-' || {2}", year, month, day);
}

std::string clock_of(const std::string& hour, const std::string& minute, const std::string& second,
                     const std::string& fraction) {
  const auto two = [](const std::string& digits) { return fmt("lpad(coalesce({}, ''), 2, '0')", digits); };
  return fmt("{} || ':' || {} || ':' || {} || '.' || coalesce({}, '0')", two(hour), two(minute), two(second), fraction);
}

std::string offset_at(size_t first) {
  return fmt("coalesce({}, '+00') || ':' || coalesce({}, '00')", group(first), group(first + 1));
}

// `plain` spells the value as Trino does, from the pattern's groups. Any other text fails.
std::string read_by(Translator& translator, const std::string& text, const std::string& pattern,
                    const std::string& plain, const Type& to) {
  const std::string whole = quoted_text(fmt(R"((?is)\A\s*{}\s*\z)", pattern));
  const std::string spelled = translator.fill(
      "IF(regexp_like(#0, #1), regexp_replace(#0, #2, _m -> #3), '\"' || #0 || '\"')", {text, whole, whole, plain});
  if (!to.has_zone()) return cast_to(spelled, to);
  return cast_to(fmt("at_timezone(CAST({} AS timestamp(6) with time zone), 'UTC')", spelled), to);
}

std::string timestamp_from(Translator& translator, const std::string& text, const Type& to) {
  constexpr size_t hour = 5;
  constexpr size_t offset = hour + 4;
  const std::string zone =
      fmt("(?:{}{}| UTC{})?", after_seconds, offset_pattern, to.has_zone() ? "| ([A-Z]+/[A-Z0-9_/+-]+)" : "");
  const std::string date = date_of(group(1), group(3), group(4));
  const std::string clock = clock_of(group(hour), group(hour + 1), group(hour + 2), group(hour + 3));
  std::string plain =
      fmt("IF(regexp_like({1}, '^24[:.0]*$'), CAST(date({0}) + INTERVAL '1' DAY AS varchar) || "
          "' 00:00:00', {0} || ' ' || {1})",
          date, clock);
  if (to.has_zone()) plain += fmt(" || ' ' || coalesce({}, {})", group(offset + 2), offset_at(offset));
  return read_by(translator, text, fmt(R"({}(?:[T\s]\s*{}{})?)", date_pattern, clock_pattern, zone), plain, to);
}

// What strptime() makes of a format: a pattern, and the parts that its groups give.
class Reading {
 public:
  Reading(const Application& call, const Names& pieces) {
    for (const std::string& piece : pieces) {
      if (piece.starts_with('=')) {
        take_text(piece.substr(1));
      } else if (!take_number(piece.back()) && !take_word(piece.back())) {
        throw call.refusal("with " + piece);
      }
    }
  }

  const std::string& pattern() const { return pattern_; }

  std::string plain() const {
    const std::string hour =
        half_.empty()
            ? hour_
            : fmt("CAST(IF(CAST({0} AS integer) <= 12, CAST({0} AS integer) % 12 + {1}, 99) AS varchar)", hour_, half_);
    return fmt("{} || ' ' || {}{}", date_of(year_, month_, day_), clock_of(hour, minute_, second_, fraction_), offset_);
  }

 private:
  // It gives nothing back to what follows.
  std::string take(std::string_view pattern) {
    pattern_ += fmt("((?>{}))", pattern);
    return group(++groups_);
  }

  void take_text(const std::string& text) {
    pattern_ += "(?-i:";
    for (const char c : text) {
      if (std::isspace(static_cast<unsigned char>(c)) == 0) {
        pattern_ += fmt("{}{}", std::ispunct(static_cast<unsigned char>(c)) == 0 ? "" : "\\", c);
      } else if (!pattern_.ends_with("\\s+")) {
        pattern_ += "\\s+";
      }
    }
    pattern_ += ')';
  }

  bool take_number(char specifier) {
    const std::map<char, std::string*> plain{
        {'m', &month_}, {'d', &day_}, {'H', &hour_}, {'M', &minute_}, {'S', &second_}};
    if (plain.contains(specifier)) {
      *plain.at(specifier) = take("[0-9]{1,2}");
    } else if (specifier == 'I') {
      hour_ = fmt("IF(CAST({0} AS integer) BETWEEN 1 AND 12, {0}, '99')", take("[0-9]{1,2}"));
    } else if (specifier == 'Y') {
      year_ = take("[0-9]{1,4}");
    } else if (specifier == 'y') {
      year_ = fmt("CAST((CAST({} AS integer) + 31) % 100 + 1969 AS varchar)", take("[0-9]{1,2}"));
    } else if (specifier == 'f' || specifier == 'g') {
      fraction_ = take(specifier == 'f' ? "[0-9]{1,6}" : "[0-9]{1,3}");
    } else {
      return false;
    }
    return true;
  }

  bool take_word(char specifier) {
    constexpr std::string_view months = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec";
    if (specifier == 'b' || specifier == 'B') {
      const std::string name =
          take(specifier == 'b' ? months
                                : "(?:jan|febr)uary|march|april|may|june|july|august|(?:septem|octo|novem|decem)ber");
      month_ = fmt("CAST(strpos('{}', lower(substr({}, 1, 3))) / 4 + 1 AS varchar)", months, name);
    } else if (specifier == 'a' || specifier == 'A') {
      take(specifier == 'a' ? "mon|tue|wed|thu|fri|sat|sun" : "(?:mon|tues|wednes|thurs|fri|satur|sun)day");
    } else if (specifier == 'p') {
      half_ = fmt("IF(lower({}) = 'pm', 12, 0)", take("[ap]m"));
    } else if (specifier == 'z') {
      pattern_ += offset_pattern;
      offset_ = " || ' ' || " + offset_at(groups_ + 1);
      groups_ += 2;
    } else {
      return false;
    }
    return true;
  }

  std::string pattern_;
  size_t groups_ = 0;
  std::string year_ = "'1900'";
  std::string month_ = "'1'";
  std::string day_ = "'1'";
  std::string hour_ = "'0'";
  std::string minute_ = "'0'";
  std::string second_ = "'0'";
  std::string fraction_ = "'0'";
  std::string half_;  // of the day, in hours
  std::string offset_;
};

}  // namespace

std::string time_from_text(Translator& translator, const std::string& text, const Type& to) {
  if (to.is(Timestamp)) return timestamp_from(translator, text, to);
  // These two pass over what follows them.
  if (to.is(Date))
    return read_by(translator, text, fmt("{}(?![0-9]|\\s\\(BC\\)).*", date_pattern),
                   date_of(group(1), group(3), group(4)), to);
  return read_by(translator, text, fmt("(?:[0-9-]{{10}}[T ])?{}(?:{}.*)?", clock_pattern, after_seconds),
                 clock_of(group(1), group(2), group(3), group(4)), to);
}

std::string format_time(Translator& translator, const Application& call) {
  const size_t format = call.args[0].type.is_moment() ? 1 : 0;
  Names args{translator.as(call.args[1 - format], "TIMESTAMP")};
  const std::string moment = translator.fresh("_moment");
  Names texts{"''"};
  for (const std::string& piece : pieces_of(call.constant(format))) {
    if (piece.starts_with('=')) {
      texts.push_back(quoted_text(piece.substr(1)));
    } else if (piece == "%f" || piece == "%g") {
      texts.push_back(fmt("substr(CAST({} AS varchar), -6, {})", moment, piece == "%f" ? 6 : 3));
    } else if (piece == "%u" || piece == "%w") {
      texts.push_back(fmt("CAST(day_of_week({}){} AS varchar)", moment, piece == "%w" ? " % 7" : ""));
    } else if (specifiers.contains(piece)) {
      texts.push_back(fmt("date_format({}, '{}')", moment, specifiers.at(piece)));
    } else {
      throw call.refusal("with " + piece);
    }
  }
  return fmt("transform(ARRAY[{0}], {1} -> IF({1} IS NOT NULL, concat('', {2})))[1]", args[0], moment, join(texts));
}

std::string parse_time(Translator& translator, const Application& call) {
  if (!call.args[1].type.is(Text)) throw call.refusal();
  const Reading reading(call, pieces_of(call.constant(1)));
  const std::string parsed =
      read_by(translator, translator.as(call.args[0], "VARCHAR"), reading.pattern(), reading.plain(), call.result);
  return call.node.name.starts_with("try_") ? fmt("try({})", parsed) : parsed;
}

}  // namespace granary::sql::trino
