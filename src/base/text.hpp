#pragma once

#include <format>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace granary {

using Names = std::vector<std::string>;

// Out of line, so that the formatting machinery is compiled once and not in every file.
std::string format_erased(std::string_view pattern, std::format_args arguments);

template <class... Args>
std::string fmt(std::format_string<const Args&...> pattern, const Args&... arguments) {
  return format_erased(pattern.get(), std::make_format_args(arguments...));
}

inline bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

std::string lower(std::string_view text);
std::string_view trim(std::string_view text);
std::string first_line(std::string_view text);
std::string join(const Names& parts, std::string_view separator = ", ");

// Between two of `quote`, with each one inside doubled, as SQL and CSV do it.
std::string enclosed(std::string_view text, char quote);

// "1 row", "2 rows".
std::string counted(long long count, std::string_view noun);

// Names of tables and columns are compared as SQL does: without regard to ASCII case.
bool same_name(std::string_view a, std::string_view b);

// The spelling that `names` has for `name`.
std::optional<std::string> find_name(const Names& names, std::string_view name);

// Exact membership.
bool contains(const Names& names, std::string_view name);
Names concat(Names first, const Names& second);

// The candidate that `name` is most likely a misspelling of, if any is close.
std::optional<std::string> nearest(std::string_view name, const Names& candidates);

// "did you mean 'x'?", or failing a near miss, the list of candidates.
std::string suggestion(std::string_view name, const Names& candidates);

// A 64-bit digest in hex. It is stored in warehouses, so it never changes.
std::string digest(std::string_view text);

}  // namespace granary
