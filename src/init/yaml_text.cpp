#include "init/yaml_text.hpp"

#include <algorithm>
#include <cctype>

#include "base/json.hpp"

namespace granary::init {

std::string scalar(const std::string& text) {
  const auto is_plain = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.' || c == '/';
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain) && !same_name(text, "null")) return text;
  return json::string(text);
}

std::string name_list(const Names& names) {
  Names scalars;
  std::ranges::transform(names, std::back_inserter(scalars), scalar);
  return scalars.size() == 1 ? scalars[0] : fmt("[{}]", join(scalars));
}

std::string remark(std::string_view text) {
  return std::string(text.substr(0, text.find_first_of("\r\n")));
}

}  // namespace granary::init
