#include "project/variables.hpp"

#include <cstdlib>

#include "base/text.hpp"

namespace granary::project {

Text expand_variables(const Text& setting, std::vector<Text>& unset) {
  constexpr std::string_view name_characters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_";
  const std::string_view text = setting.value;
  Text expanded{"", setting.where};
  size_t done = 0;
  for (size_t start = text.find("${"); start != std::string_view::npos; start = text.find("${", done)) {
    const size_t end = text.find('}', start);
    const std::string_view inside = text.substr(start + 2, end - start - 2);
    const size_t separator = inside.find(":-");
    const std::string name(inside.substr(0, separator));
    if (end == std::string_view::npos || name.empty() || name.find_first_not_of(name_characters) != std::string::npos) {
      throw invalid(setting.at(start), "this is not a variable", "write ${NAME} or ${NAME:-default}");
    }
    expanded.value += text.substr(done, start - done);
    done = end + 1;
    // As in a shell, an empty variable takes the default.
    if (const char* value = std::getenv(name.c_str()); value && *value != '\0') {
      expanded.value += value;
    } else if (separator != std::string_view::npos) {
      expanded.value += inside.substr(separator + 2);
    } else if (!value) {
      expanded.value += text.substr(start, done - start);
      unset.push_back({name, setting.at(start)});
    }
  }
  expanded.value += text.substr(done);
  return expanded;
}

void refuse_unset(const std::vector<Text>& unset) {
  if (unset.empty()) return;
  const Text& name = unset.front();
  throw invalid(name.where, fmt("the environment variable {} is not set", name.value),
                fmt("set it, or give it a default: ${{{}:-default}}", name.value));
}

}  // namespace granary::project
