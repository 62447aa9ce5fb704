#include <map>

#include "plan/bind/syntax_tree.hpp"

namespace granary::plan {
namespace {

struct Expansion {
  std::string aggregate;  // takes the place of the call, with its filter or its window
  Names arguments;        // over the call's, which are _1, _2 and so on
  std::string result = "_aggregate";
};

// The macros take no ORDER BY, and the approximations no notice of one.
const std::map<std::string, Expansion>& expansions() {
  static const std::map<std::string, Expansion> all{
      {"json_group_array", {"list", {"_1"}, "to_json(_aggregate)"}},
      {"json_group_structure", {"list", {"_1"}, "json_extract(json_structure(to_json(_aggregate)), 0)"}},
      {"json_group_object",
       {"string_agg",
        {"to_json(_1::VARCHAR) || ':' || coalesce(to_json(_2)::VARCHAR, 'null')", "','"},
        "('{' || _aggregate || '}')::JSON"}},
      {"approx_quantile", {"quantile_disc", {"_1", "_2"}}},
      {"reservoir_quantile", {"quantile_disc", {"_1", "_2"}}},
      {"approx_top_k",
       {"histogram",
        {"_1"},
        "list_transform(list_slice(list_sort(list_transform(map_entries(_aggregate), lambda _entry: "
        "{n: -(_entry.value::BIGINT), v: _entry.key})), 1, _2), lambda _entry: _entry.v)"}},
  };
  return all;
}

}  // namespace

void expand_aggregates(engine::Syntax& syntax, Json& tree) {
  for_each_object(tree, [&](Json& node) {
    const auto found = expansions().find(lower(text_at(node, "function_name")));
    if (found == expansions().end()) return;
    std::map<std::string, Json> parts;
    for (const Json& argument : node["children"]) parts.emplace(fmt("_{}", parts.size() + 1), argument);
    Json call = node;
    call["function_name"] = found->second.aggregate;
    call["children"] = Json::array();
    for (const std::string& argument : found->second.arguments)
      call["children"].push_back(filled(parsed(syntax, argument), parts));
    if (has(call, "order_bys")) call["order_bys"]["orders"] = Json::array();
    parts["_aggregate"] = call;
    replace(node, filled(parsed(syntax, found->second.result), parts));
  });
}

}  // namespace granary::plan
