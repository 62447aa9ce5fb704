#include <map>

#include "sql/trino/json.hpp"
#include "sql/trino/patterns.hpp"
#include "sql/trino/time_texts.hpp"
#include "sql/trino/times.hpp"

// Scalar functions, and the operators that are spelled as such.
namespace granary::sql::trino {
namespace {

using enum Family;

// What a function becomes for some kinds of argument, each a letter:
//   s text    i a whole number, as a bigint    d any number, as a double    t a date or a timestamp, as a timestamp
//   x an exact number    f a float    l a list    e that list's element    b bytes
struct Rule {
  std::string_view names;
  std::string_view kinds;
  std::string pattern;
};

// What trim() takes by default: Unicode's spaces, but no tab or line break.
const std::string spaces =
    "U&'\\0020\\00A0\\1680\\2000\\2001\\2002\\2003\\2004\\2005\\2006\\2007\\2008\\2009\\200A\\202F\\205F\\3000'";

// The characters before a substring's start.
const std::string skipped = "IF(#1 < 0, greatest(length(#0) + #1, 0), #1 - 1)";

const std::string log_of = "IF(#0 <= 0, CAST('the logarithm of ' || CAST(#0 AS varchar) AS double), ";

const std::vector<Rule> rules{
    {"lower lcase", "s", "lower(#0)"},
    {"upper ucase", "s", "replace(upper(#0), U&'\\00DF', U&'\\1E9E')"},
    {"length len char_length", "s", "length(#0)"},
    {"strlen", "s", "length(to_utf8(#0))"},
    {"trim", "s", "trim(#0, " + spaces + ")"},
    {"ltrim", "s", "ltrim(#0, " + spaces + ")"},
    {"rtrim", "s", "rtrim(#0, " + spaces + ")"},
    {"trim", "ss", "trim(#0, #1)"},
    {"ltrim", "ss", "ltrim(#0, #1)"},
    {"rtrim", "ss", "rtrim(#0, #1)"},
    {"replace", "sss", "IF(#1 = '' AND #2 IS NOT NULL, #0, replace(#0, #1, #2))"},
    {"translate", "sss", "translate(#0, #1, #2)"},
    {"reverse", "s", "reverse(#0)"},
    {"left", "si", "substr(#0, 1, IF(#1 < 0, length(#0) + #1, #1))"},
    {"right", "si", "substr(#0, IF(#1 < 0, -#1, greatest(length(#0) - #1, 0)) + 1)"},
    {"substring substr", "si", "substr(#0, greatest(" + skipped + ", 0) + 1)"},
    {"substring substr", "sii",
     "transform(ARRAY[" + skipped +
         "], _s -> substr(#0, greatest(least(_s, _s + #2), 0) + 1, "
         "greatest(_s, _s + #2) - greatest(least(_s, _s + #2), 0)))[1]"},
    {"lpad", "sis", "lpad(#0, greatest(#1, 0), #2)"},
    {"rpad", "sis", "rpad(#0, greatest(#1, 0), #2)"},
    {"repeat", "si", "IF(#0 = '' AND #1 IS NOT NULL, '', rpad('', length(#0) * greatest(#1, 0), #0))"},
    {"strpos instr position", "ss", "strpos(#0, #1)"},
    {"contains", "ss", "strpos(#0, #1) > 0"},
    {"starts_with prefix ^@", "ss", "starts_with(#0, #1)"},
    {"ends_with suffix", "ss", "starts_with(reverse(#0), reverse(#1))"},
    {"string_split str_split string_to_array split", "ss",
     "CASE WHEN #1 IS NULL OR #0 = '' THEN IF(#0 IS NOT NULL, ARRAY[#0]) WHEN #1 = '' THEN regexp_extract_all(#0, "
     "'(?s).') ELSE split(#0, #1) END"},
    {"split_part", "ssi",
     "IF(#0 IS NOT NULL AND #1 IS NOT NULL AND #2 IS NOT NULL, coalesce(element_at(IF(#1 = '', "
     "regexp_extract_all(#0, '(?s).'), split(#0, #1)), nullif(#2, 0)), ''))"},
    {"unicode ord", "s", "IF(#0 = '', -1, codepoint(CAST(#0 AS varchar(1))))"},
    {"ascii", "s", "IF(#0 = '', 0, codepoint(CAST(#0 AS varchar(1))))"},
    {"chr", "i", "chr(#0)"},
    {"md5", "s", "lower(to_hex(md5(to_utf8(#0))))"},
    {"sha1", "s", "lower(to_hex(sha1(to_utf8(#0))))"},
    {"sha256", "s", "lower(to_hex(sha256(to_utf8(#0))))"},
    {"encode", "s", "to_utf8(#0)"},
    {"hex", "b", "to_hex(#0)"},
    {"~~", "ss", "#0 LIKE #1"},
    {"!~~", "ss", "#0 NOT LIKE #1"},
    {"~~*", "ss", "lower(#0) LIKE lower(#1)"},
    {"!~~*", "ss", "lower(#0) NOT LIKE lower(#1)"},
    {"like_escape", "sss", "#0 LIKE #1 ESCAPE #2"},
    {"not_like_escape", "sss", "#0 NOT LIKE #1 ESCAPE #2"},
    {"json_valid", "s", "IF(#0 IS NOT NULL, try(json_parse(#0)) IS NOT NULL)"},

    {"abs @", "x", "abs(#0)"},
    {"abs @", "f", "abs(#0)"},
    {"sign", "d", "IF(is_nan(#0), 0, sign(#0))"},
    {"ceil ceiling", "x", "ceil(#0)"},
    {"ceil ceiling", "f", "ceil(#0)"},
    {"floor", "x", "floor(#0)"},
    {"floor", "f", "floor(#0)"},
    {"trunc", "x", "#0 - #0 % 1"},
    {"trunc", "f", "truncate(#0)"},
    {"round", "x", "round(#0)"},
    {"round", "xi", "round(#0, CAST(#1 AS integer))"},
    {"round", "f", "round(#0)"},
    {"round", "di",
     "IF(#1 < 0, round(#0 / power(10, -#1)) * power(10, -#1), IF(is_finite(#0 * power(10, #1)) IS DISTINCT FROM "
     "false, round(#0 * power(10, #1)) / power(10, #1), #0))"},
    {"sqrt", "d", "IF(#0 < 0, CAST('the square root of ' || CAST(#0 AS varchar) AS double), sqrt(#0))"},
    {"cbrt", "d", "cbrt(#0)"},
    {"exp", "d", "exp(#0)"},
    {"ln", "d", log_of + "ln(#0))"},
    {"log log10", "d", log_of + "log10(#0))"},
    {"log2", "d", log_of + "log2(#0))"},
    {"pow power ** ^", "dd", "power(#0, #1)"},
    {"sin", "d", "sin(#0)"},
    {"cos", "d", "cos(#0)"},
    {"tan", "d", "tan(#0)"},
    {"asin", "d", "asin(#0)"},
    {"acos", "d", "acos(#0)"},
    {"atan", "d", "atan(#0)"},
    {"atan2", "dd", "atan2(#0, #1)"},
    {"degrees", "d", "degrees(#0)"},
    {"radians", "d", "radians(#0)"},
    {"isnan", "d", "is_nan(#0)"},
    {"isinf", "d", "is_infinite(#0)"},
    {"isfinite", "d", "is_finite(#0)"},
    {"&", "ii", "bitwise_and(#0, #1)"},
    {"|", "ii", "bitwise_or(#0, #1)"},
    {"xor", "ii", "bitwise_xor(#0, #1)"},

    {"monthname", "t", "date_format(#0, '%M')"},
    {"dayname", "t", "date_format(#0, '%W')"},
    {"last_day", "t", "last_day_of_month(#0)"},
    {"make_date", "iii",
     "CAST(CAST(#0 AS varchar) || '-' || CAST(#1 AS varchar) || '-' || CAST(#2 AS varchar) AS date)"},
    {"make_timestamp", "i", from_microseconds("#0")},
    {"epoch_ms", "i", from_microseconds("#0 * 1000")},
    {"to_timestamp", "d", from_microseconds("round(#0 * 1e6)")},
    {"to_years", "i", interval_of("#0 * 12", "0", "0")},
    {"to_months", "i", interval_of("#0", "0", "0")},
    {"to_weeks", "i", interval_of("0", "#0 * 7", "0")},
    {"to_days", "i", interval_of("0", "#0", "0")},
    {"to_hours", "i", interval_of("0", "0", "#0 * 3600000000")},
    {"to_minutes", "i", interval_of("0", "0", "#0 * 60000000")},
    {"to_seconds", "d", interval_of("0", "0", "round(#0 * 1e6)")},
    {"to_microseconds", "i", interval_of("0", "0", "#0")},

    {"length len array_length", "l", "cardinality(#0)"},
    {"list_extract array_extract list_element []", "li", "element_at(#0, nullif(#1, 0))"},
    {"array_extract []", "si", "substr(#0, #1, 1)"},
    {"list_contains array_contains list_has contains", "le",
     "IF(#1 IS NOT NULL, contains(filter(#0, _e -> _e IS NOT NULL), #1))"},
    {"list_reverse", "l", "reverse(#0)"},
};

bool is_among(std::string_view names, const std::string& name) {
  return std::ranges::contains(names | std::views::split(' '), name,
                               [](const auto& each) { return std::string_view(each); });
}

// None if it isn't of that kind.
std::optional<std::string> argument(Translator& translator, const Typeds& args, size_t index, char kind) {
  const Type& type = args[index].type;
  const auto as = [&](bool fits, const std::string& wanted) {
    const bool adapts = type.is(Null) || (type.is(Text) && args[index].constant);
    return fits || adapts ? std::optional(translator.as(args[index], wanted)) : std::nullopt;
  };
  const auto as_it_is = [&](bool fits) { return fits ? std::optional(args[index].sql) : std::nullopt; };
  switch (kind) {
    case 's':
      return as(is_varchar(type), "VARCHAR");
    case 'i':
      return as(type.is(Integer), "BIGINT");
    case 'd':
      return as(type.is_number(), "DOUBLE");
    case 't':
      return as(type.is_moment(), "TIMESTAMP");
    case 'e':
      return as(type == args[0].type.parts().at(0) || (type.is(Integer) && args[0].type.parts().at(0).is_number()),
                args[0].type.parts().at(0).name());
    default:
      return as_it_is(kind == 'x' ? type.is_exact() : type.is(kind == 'f' ? Float : kind == 'l' ? List : Blob));
  }
}

std::optional<std::string> by_rule(Translator& translator, const Application& call, const std::string& name) {
  for (const Rule& rule : rules) {
    if (rule.kinds.size() != call.args.size() || !is_among(rule.names, name)) continue;
    Names args;
    while (args.size() < call.args.size()) {
      const std::optional<std::string> next = argument(translator, call.args, args.size(), rule.kinds[args.size()]);
      if (!next) break;
      args.push_back(*next);
    }
    if (args.size() < call.args.size()) continue;
    const std::string sql = translator.fill(rule.pattern, args);
    return call.result.is(Boolean) || is_varchar(call.result) ? "(" + sql + ")" : cast_to(sql, call.result);
  }
  return std::nullopt;
}

Names all_as(Translator& translator, std::span<const Typed> args, const Type& type) {
  Names sqls;
  for (const Typed& arg : args) sqls.push_back(translator.converted(arg, type).sql);
  return sqls;
}

std::string first_given(Translator& translator, const Application& call) {
  return fmt("coalesce({})", join(all_as(translator, call.args, call.result)));
}

std::string unless_equal(Translator& translator, const Application& call) {
  return fmt("IF({}, NULL, {})", translator.compared(call.args[0], "=", call.args[1]),
             translator.converted(call.args[0], call.result).sql);
}

// NULLs are passed over.
std::string extreme(Translator& translator, const Application& call) {
  if (is_composite(call.result)) throw call.refusal();
  const Names args = all_as(translator, call.args, call.result);
  const bool is_least = call.node.name == "least";
  if (args.size() == 2 && !call.result.is(Float))
    return translator.fill(fmt("coalesce({}(#0, #1), #0, #1)", call.node.name), args);
  return fmt("element_at(array_sort(filter(ARRAY[{}], _e -> _e IS NOT NULL)), {})", join(args), is_least ? 1 : -1);
}

std::string joined(Translator& translator, const Application& call) {
  const bool is_operator = call.node.name == "||";
  if (!call.result.is(Text)) {
    if (!is_operator) throw call.refusal();
    return cast_to(join(all_as(translator, call.args, call.result), " || "), call.result);
  }
  Names texts = all_as(translator, call.args, call.result);
  if (is_operator) return "(" + join(texts, " || ") + ")";
  const std::string separator = call.node.name == "concat" ? "''" : texts.front();
  if (call.node.name != "concat") texts.erase(texts.begin());
  return fmt("concat_ws({}, CAST(ARRAY[{}] AS array(varchar)))", separator, join(texts));
}

std::string list_as_text(Translator& translator, const Application& call) {
  if (!call.args[0].type.is(List)) throw call.refusal();
  return translator.fill("IF(cardinality(#0) = 0, '', IF(any_match(#0, _e -> _e IS NOT NULL), concat_ws(#1, #0)))",
                         {translator.as(call.args[0], "VARCHAR[]"), translator.as(call.args[1], "VARCHAR")});
}

std::string list_of(Translator& translator, const Application& call) {
  return cast_to(fmt("ARRAY[{}]", join(all_as(translator, call.args, call.result.parts().at(0)))), call.result);
}

// DuckDB's parser also makes this of list(x ORDER BY x), with a direction and a place for the NULLs.
std::string sorted_list(Translator& translator, const Application& call) {
  if (!call.result.is(List) || call.result.parts().at(0).is(Interval)) throw call.refusal();
  const auto says = [&](size_t index, std::string_view word) {
    return index < call.args.size() && lower(call.constant(index)).contains(word);
  };
  const std::string given = fmt("{}(array_sort(filter(#0, _e -> _e IS NOT NULL)))", says(1, "desc") ? "reverse" : "");
  const std::string nulls = "filter(#0, _e -> _e IS NULL)";
  return translator.fill(says(2, "first") ? fmt("concat({}, {})", nulls, given) : fmt("concat({}, {})", given, nulls),
                         {translator.converted(call.args[0], call.result).sql});
}

std::string struct_of(Translator& /*translator*/, const Application& call) {
  Names members;
  for (const Typed& arg : call.args) members.push_back(arg.sql);
  return cast_to(fmt("ROW({})", join(members)), call.result);
}

std::string member_of(Translator& /*translator*/, const Application& call) {
  const Names& members = call.args[0].type.members();
  const auto found = std::ranges::find(members, lower(call.constant(1)), lower);
  if (found == members.end()) throw call.refusal();
  return fmt("({})[{}]", call.args[0].sql, found - members.begin() + 1);
}

// Both bounds are included, and one that is negative counts from the end.
std::string slice(Translator& translator, const Application& call) {
  const Exprs& written = call.node.args;
  const bool is_list = call.args[0].type.is(List);
  if (written.size() != 3 || !(is_list || call.args[0].type.is(Text))) throw call.refusal();
  const std::string first = written[1] ? translator.as(call.args[1], "BIGINT") : "1";
  const std::string last = written[2] ? translator.as(call.args.back(), "BIGINT") : "(-1)";
  const std::string size = is_list ? "cardinality(#0)" : "length(#0)";
  const std::string start = fmt("greatest(IF(#1 < 0, {} + #1 + 1, #1), 1)", size);
  return translator.fill(fmt("{0}(#0, {1}, greatest(IF(#2 < 0, {2} + #2 + 1, #2) - {1} + 1, 0))",
                             is_list ? "slice" : "substr", start, size),
                         {call.args[0].sql, first, last});
}

// In blocks, since sequence() gives at most 10,000 numbers.
std::string series(Translator& translator, const Application& call) {
  const Type& type = call.result.parts().at(0);
  const bool is_of_times = type.is(Timestamp);
  const size_t given = call.args.size();
  const std::string start = given == 1 ? "BIGINT '0'" : translator.converted(call.args[0], type).sql;
  const std::string stop = translator.converted(call.args[given == 1 ? 0 : 1], type).sql;
  const std::string step = given == 3 ? call.constant(2) : "1";
  const bool falls = step.contains('-');
  std::string most = fmt("(#1 - #0) / {}", step);
  std::string item = fmt("#0 + _n * {}", step);
  if (is_of_times) {
    // Months are taken at their shortest, and the surplus is filtered out.
    const std::string length =
        fmt("({} - {}[1] * 172800000000)", interval_length(translator, call.args[2]), call.args[2].sql);
    most = fmt("({} - {}) / {}", to_microseconds(translator, "#1"), to_microseconds(translator, "#0"), length);
    // DuckDB adds one step after another, so a day that a month lacks is lost for good.
    item = step.starts_with("[\"0\"")
               ? shifted(translator, "#0", call.args[2], "_n")
               : fmt("IF(day(#0) <= 28, {}, reduce(repeat(true, CAST(_n AS integer)), #0, (_t, _e) -> {}, _t -> _t))",
                     shifted(translator, "#0", call.args[2], "_n"), shifted(translator, "_t", call.args[2], "1"));
  }
  const std::string numbers =
      fmt("transform(ARRAY[greatest({}, 0)], _last -> flatten(transform(sequence(0, _last / 10000), "
          "_b -> sequence(_b * 10000, least(_b * 10000 + 9999, _last)))))[1]",
          most);
  return translator.fill(fmt("filter(transform({}, _n -> {}), _e -> _e {}{} #1)", numbers, item, falls ? ">" : "<",
                             call.node.name == "range" ? "" : "="),
                         {start, stop});
}

std::string epoch_in_units(Translator& translator, const Application& call) {
  if (!call.args[0].type.is_moment()) throw call.refusal();
  const std::string count = to_microseconds(translator, translator.as(call.args[0], "TIMESTAMP"));
  return call.node.name == "epoch_us" ? count : fmt("({} / 1000)", count);
}

std::string json_of(Translator& translator, const Application& call) {
  if (call.node.name == "to_json") return translator.as_json(call.args[0]);
  Names members;
  for (size_t i = 0; i + 1 < call.args.size(); i += 2)
    members.push_back(fmt("{} || ':' || coalesce({}, 'null')", translator.as_json(call.args[i]),
                          translator.as_json(call.args[i + 1])));
  return fmt("('{{' || concat_ws(',', CAST(ARRAY[{}] AS array(varchar))) || '}}')", join(members));
}

std::string type_name(Translator& /*translator*/, const Application& call) {
  return quoted_text(call.args[0].type.name());
}

std::string failure(Translator& translator, const Application& call) {
  return cast_to(fmt("fail({})", translator.as(call.args[0], "VARCHAR")), call.result);
}

using Handler = std::string (*)(Translator&, const Application&);

// Those that no one pattern serves.
const std::vector<std::pair<std::string_view, Handler>> handlers{
    {"coalesce", first_given},
    {"nullif", unless_equal},
    {"least greatest", extreme},
    {"|| concat concat_ws", joined},
    {"array_to_string", list_as_text},
    {"list_value list_pack", list_of},
    {"list_sort array_sort", sorted_list},
    {"struct_pack", struct_of},
    {"struct_extract []", member_of},
    {"[:]", slice},
    {"range generate_series", series},
    {"regexp_matches regexp_full_match regexp_extract regexp_replace", regular_expression},
    {"-> ->> json_extract json_extract_string", json_member},
    {"to_json json_object", json_of},
    {"date_part datepart year quarter month week weekofyear day dayofmonth dayofweek weekday isodow dayofyear",
     date_part},
    {"isoyear yearweek decade hour minute second millisecond microsecond epoch", date_part},
    {"epoch_ms epoch_us", epoch_in_units},
    {"date_trunc datetrunc", date_trunc},
    {"date_diff datediff date_sub datesub", date_diff},
    {"strftime", format_time},
    {"strptime try_strptime", parse_time},
    {"timezone", change_zone},
    {"typeof", type_name},
    {"error", failure},
};

// Other names for operators.
const std::map<std::string, std::string> operators{{"mod", "%"}, {"date_add", "+"}};

}  // namespace

std::string Translator::function(const Application& call) {
  const bool is_subscript = call.node.kind == ExprKind::Slice;
  const std::string name = !is_subscript ? call.node.name : call.node.args.size() == 2 ? "[]" : "[:]";
  if (const auto op = operators.find(name); op != operators.end()) {
    const ExprNode node{.kind = ExprKind::Infix, .name = op->second};
    return infix_of({node, call.args, call.result});
  }
  if (const std::optional<std::string> sql = by_rule(*this, call, name)) return *sql;
  for (const auto& [names, handler] : handlers) {
    if (is_among(names, name)) return handler(*this, call);
  }
  throw call.refusal();
}

}  // namespace granary::sql::trino
