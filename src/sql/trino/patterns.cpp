#include "sql/trino/patterns.hpp"

#include <map>

namespace granary::sql::trino {
namespace {

// In RE2 these are ASCII, and $ doesn't match before a last line break.
std::string java_pattern(const Application& call, const std::string& options) {
  static const std::map<char, std::string_view> classes{{'d', "0-9"}, {'w', "0-9A-Za-z_"}, {'s', R"(\t\n\f\r )"}};
  const std::string& pattern = call.constant(1);
  for (const char* construct : {"[:", "(?P<", "(?m", "(?U", "\\C", "\\Q", "\\p", "\\P"}) {
    if (pattern.contains(construct)) throw call.refusal(fmt("with {} in its pattern", construct));
  }
  if (options.find_first_not_of("gics") != std::string::npos) throw call.refusal(fmt("with the options '{}'", options));
  std::string java;
  size_t class_start = std::string::npos;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    const bool is_in_class = class_start != std::string::npos;
    if (c == '\\' && at + 1 < pattern.size()) {
      const char next = pattern[++at];
      const auto found = classes.find(lower({&next, 1})[0]);
      constexpr std::string_view boundary = "(?:(?<=[0-9A-Za-z_])(?![0-9A-Za-z_])|(?<![0-9A-Za-z_])(?=[0-9A-Za-z_]))";
      java += found != classes.end() ? fmt("[{}{}]", found->first == next ? "" : "^", found->second)
              : next == 'b'          ? std::string(boundary)
                                     : std::string{c, next};
    } else if (is_in_class) {
      const bool closes = c == ']' && at > class_start + (pattern[class_start + 1] == '^' ? 2 : 1);
      if (closes) class_start = std::string::npos;
      if (!closes && (c == '[' || c == ']' || c == '&')) java += '\\';
      java += c;
    } else {
      if (c == '[') class_start = at;
      java += c == '$' ? "\\z" : std::string(1, c);
    }
  }
  return fmt("(?{}{}:{})", options.contains('i') ? "i" : "", options.contains('s') ? "s" : "", java);
}

// The groups of the user's pattern have `shift` others before them, the last of which is all of it.
std::string java_replacement(const std::string& replacement, int shift) {
  std::string java;
  for (size_t at = 0; at < replacement.size(); ++at) {
    const bool is_escaped = replacement[at] == '\\' && at + 1 < replacement.size();
    const char c = replacement[is_escaped ? ++at : at];
    const bool is_digit = c >= '0' && c <= '9';
    if (is_escaped && is_digit) {
      java += fmt("${}", c - '0' + shift);
    } else {
      java += fmt("{}{}", is_digit || c == '$' || c == '\\' ? "\\" : "", c);
    }
  }
  return java;
}

bool matches_nothing(Translator& translator, const std::string& pattern) {
  return translator.translate(call("regexp_full_match", {text(""), text(pattern)}), {}).value == "true";
}

}  // namespace

std::string regular_expression(Translator& translator, const Application& call) {
  const std::string& name = call.node.name;
  const size_t options_at = name == "regexp_matches" || name == "regexp_full_match" ? 2 : 3;
  const std::string options = call.args.size() > options_at ? call.constant(options_at) : "";
  const std::string text = translator.as(call.args[0], "VARCHAR");
  const std::string pattern = java_pattern(call, options);
  if (options_at == 2)
    return fmt("regexp_like({}, {})", text, quoted_text(name == "regexp_matches" ? pattern : "\\A" + pattern + "\\z"));
  if (name == "regexp_extract") {
    if (!call.result.is(Family::Text)) throw call.refusal();
    return translator.fill("IF(#0 IS NOT NULL, coalesce(regexp_extract(#0, #1, #2), ''))",
                           {text, quoted_text(pattern), call.args.size() > 2 ? call.constant(2) : "0"});
  }
  if (options.contains('g')) {
    // Trino also finds an empty match just after another match.
    if (!call.constant(2).empty() && matches_nothing(translator, call.constant(1)))
      throw call.refusal("with 'g' and a pattern that the empty text matches");
    return fmt("regexp_replace({}, {}, {})", text, quoted_text(pattern),
               quoted_text(java_replacement(call.constant(2), 0)));
  }
  // Trino replaces every match, so the first takes in all that is before it.
  return fmt("regexp_replace({}, {}, {})", text, quoted_text(fmt("\\A((?s:.*?))({})", pattern)),
             quoted_text("$1" + java_replacement(call.constant(2), 2)));
}

}  // namespace granary::sql::trino
