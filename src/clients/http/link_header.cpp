#include "clients/http/link_header.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "base/text.hpp"

namespace granary {
namespace {

// Takes pieces off the front of a header.
struct Scanner {
  std::string_view rest;

  bool take(char c) {
    rest = trim(rest);
    if (!rest.starts_with(c)) return false;
    rest.remove_prefix(1);
    return true;
  }

  std::string_view until(std::string_view stops) {
    const size_t end = std::min(rest.find_first_of(stops), rest.size());
    return trim(std::exchange(rest, rest.substr(end)).substr(0, end));
  }

  std::string value() {
    if (!take('"')) return std::string(until(";,"));
    std::string text;
    for (; !rest.empty() && rest.front() != '"'; rest.remove_prefix(1)) {
      if (rest.front() == '\\' && rest.size() > 1) rest.remove_prefix(1);
      text += rest.front();
    }
    take('"');
    return text;
  }
};

}  // namespace

std::string link_target(std::string_view header, std::string_view relation) {
  Scanner in{header};
  for (in.until("<"); in.take('<'); in.until("<")) {
    const std::string_view target = in.until(">");
    in.take('>');
    std::map<std::string, std::string> parameters;  // the first of each name counts
    while (in.take(';')) {
      const std::string name = lower(in.until("=;,"));
      parameters.emplace(name, in.take('=') ? in.value() : "");
    }
    if (!parameters["anchor"].empty()) continue;  // it is a link from something else
    for (const auto each : std::views::split(parameters["rel"], ' ')) {
      if (same_name(std::string_view(each), relation)) return std::string(target);
    }
  }
  return {};
}

}  // namespace granary
