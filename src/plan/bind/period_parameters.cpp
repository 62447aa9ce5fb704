#include "plan/derive/parameters.hpp"

#include "plan/bind/syntax_tree.hpp"

namespace granary::plan {
namespace {

bool is_parameter(const Json& node) {
  return text_at(node, "class") == "PARAMETER";
}

Json marker(const Json& parameter, const std::string& type) {
  return constant_node("$" + lower(text_at(parameter, "identifier")), type);
}

}  // namespace

void mark_parameters(Json& tree) {
  for_each_object(tree, [](Json& node) {
    if (text_at(node, "class") == "CAST" && is_parameter(node["child"]) && node["cast_type"]["id"] == "DATE") {
      replace(node, marker(node["child"], "DATE"));
    } else if (is_parameter(node)) {
      replace(node, marker(node, "TIMESTAMP"));
    }
  });
}

std::string without_parameters(std::string text) {
  const std::string_view empty_call = "epoch_ms()";
  for (const std::string& name : {period_start, period_end}) {
    const std::string value = fmt("epoch_ms({})", std::string(name.size() - empty_call.size(), '0'));
    for (size_t at = 0; (at = lower(text).find(name, at)) != std::string::npos;) text.replace(at, name.size(), value);
  }
  return text;
}

}  // namespace granary::plan
