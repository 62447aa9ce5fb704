#include "base/text.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace granary {
namespace {

char lower_ascii(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

// Edit distance in which swapping two neighbours counts once.
size_t distance(std::string_view a, std::string_view b) {
  std::vector<size_t> before(b.size() + 1);
  std::vector<size_t> previous(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::ranges::iota(row, size_t{0});
  for (size_t i = 1; i <= a.size(); ++i) {
    before.swap(previous);
    previous.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], before[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string format_erased(std::string_view pattern, std::format_args arguments) {
  return std::vformat(pattern, arguments);
}

std::string lower(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower_ascii);
  return result;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  const size_t first = text.find_first_not_of(space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(space) - first + 1);
}

std::string first_line(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

std::string join(const Names& parts, std::string_view separator) {
  std::string result;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (i > 0) result += separator;
    result += parts[i];
  }
  return result;
}

std::string enclosed(std::string_view text, char quote) {
  std::string result(1, quote);
  for (const char c : text) {
    if (c == quote) result += quote;
    result += c;
  }
  return result + quote;
}

std::string counted(long long count, std::string_view noun) {
  return fmt("{} {}{}", count, noun, count == 1 ? "" : "s");
}

bool same_name(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower_ascii, lower_ascii);
}

std::optional<std::string> find_name(const Names& names, std::string_view name) {
  const auto found = std::ranges::find_if(names, [&](const std::string& other) { return same_name(other, name); });
  return found == names.end() ? std::nullopt : std::optional(*found);
}

bool contains(const Names& names, std::string_view name) {
  return std::ranges::contains(names, name);
}

Names concat(Names first, const Names& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

std::optional<std::string> nearest(std::string_view name, const Names& candidates) {
  const std::string wanted = lower(name);
  const size_t limit = std::max<size_t>(2, wanted.size() / 3);
  std::optional<std::string> best;
  size_t best_distance = limit + 1;
  for (const std::string& candidate : candidates) {
    const std::string other = lower(candidate);
    size_t cost = distance(wanted, other);
    if (std::min(wanted.size(), other.size()) >= 3 && (other.contains(wanted) || wanted.contains(other))) {
      cost = std::min(cost, limit);
    }
    if (cost < best_distance && cost < std::max(wanted.size(), other.size())) {
      best = candidate;
      best_distance = cost;
    }
  }
  return best;
}

std::string suggestion(std::string_view name, const Names& candidates) {
  if (const auto near = nearest(name, candidates)) return fmt("did you mean '{}'?", *near);
  if (candidates.empty()) return "there are none to choose from";
  constexpr size_t most = 20;
  if (candidates.size() <= most) return "choose from " + join(candidates);
  return fmt("choose from {}, ...", join(Names(candidates.begin(), candidates.begin() + most)));
}

std::string digest(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a
  for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return fmt("{:016x}", hash);
}

}  // namespace granary
