#include "sql/trino/json.hpp"

namespace granary::sql::trino {
namespace {

std::string with_whole_characters(Translator& translator, const std::string& json) {
  return fmt(R"(regexp_replace({0}, '\\\\|((?:\\uD[89A-F][0-9A-F]{{2}}){{2}})', )"
             R"({1} -> IF({1}[1] IS NULL, '\\', json_extract_scalar('"' || {1}[1] || '"', '$'))))",
             json, translator.fresh("_pair"));
}

std::string respelled(Translator& translator, const std::string& json) {
  const std::string found = translator.fresh("_token");
  return fmt(R"(regexp_replace({0}, '("(?:[^"\\]++|\\.)*+")|(-?[0-9]++\.[0-9E-]+)', {1} -> coalesce({1}[1], {2})))",
             with_whole_characters(translator, json), found,
             json_number(translator, fmt("CAST({}[2] AS double)", found)));
}

}  // namespace

std::string json_number(Translator& translator, const std::string& real) {
  return translator.fill(
      "IF(abs(#0) >= 1e-6 AND abs(#0) < 1e21, regexp_replace(IF(abs(#0) < 1, "
      "CAST(CAST(format('%s', #0) AS decimal(38,24)) AS varchar), CAST(CAST(format('%s', #0) AS decimal(38,17)) AS "
      "varchar)), '(\\.[0-9]+?)0+$', '$1'), IF(#0 IS NOT NULL, regexp_replace(format('%s', #0), '(?:\\.0)?E', 'e')))",
      {real});
}

std::string json_string(Translator& translator, const std::string& text) {
  return with_whole_characters(translator, fmt("json_format(CAST({} AS json))", text));
}

std::string json_member(Translator& translator, const Application& call) {
  std::string path = call.constant(1);
  const bool is_index = call.args[1].type.is(Family::Integer);
  const bool is_plain = path.starts_with('$') ? path.find_first_of("*#-\"\\") == std::string::npos
                                              : path.find_first_of(is_index ? "-" : "/\"\\") == std::string::npos;
  if (!is_plain || !is_varchar(call.args[0].type) || is_composite(call.args[1].type))
    throw call.refusal("with this path");
  if (!path.starts_with('$')) path = is_index ? fmt("$[{}]", path) : fmt("$[\"{}\"]", path);
  // Parsing it first only makes a malformed one fail.
  const std::string checked = translator.fill("IF(json_parse(#0) IS NOT NULL, #0)", {call.args[0].sql});
  const std::string member = fmt("json_format(json_extract({}, {}))", checked, quoted_text(path));
  if (call.result.is(Family::Json)) return respelled(translator, member);
  const std::string json = translator.fresh("_json");
  return fmt(R"(transform(ARRAY[{0}], {1} -> IF(starts_with({1}, '"'), json_extract_scalar({1}, '$'), {2}))[1])",
             member, json, respelled(translator, fmt("nullif({}, 'null')", json)));
}

}  // namespace granary::sql::trino
