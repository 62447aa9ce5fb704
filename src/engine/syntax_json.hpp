#pragma once

#include <nlohmann/json.hpp>
#include <string>

// Reading the nodes of a tree from Syntax::parse.
namespace granary::engine {

// "" for a key that is missing or is no string.
inline std::string text_at(const nlohmann::json& node, const char* key) {
  const auto found = node.find(key);
  return found != node.end() && found->is_string() ? found->get<std::string>() : "";
}

}  // namespace granary::engine
