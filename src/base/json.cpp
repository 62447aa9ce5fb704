#include "base/json.hpp"

#include <nlohmann/json.hpp>

namespace granary::json {

std::string string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string array(const Names& values) {
  return "[" + join(values) + "]";
}

std::string strings(const Names& texts) {
  Names values;
  for (const std::string& text : texts) values.push_back(string(text));
  return array(values);
}

std::string object(const Members& members) {
  Names parts;
  for (const auto& [key, value] : members) parts.push_back(string(key) + ": " + value);
  return "{" + join(parts) + "}";
}

}  // namespace granary::json
