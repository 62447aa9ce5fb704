#include "plan/bind/mentions.hpp"

#include "plan/bind/syntax_tree.hpp"

namespace granary::plan {

bool mentions(const ParsedQuery& query, const sql::TableName& table, const std::string& column) {
  Json statement = query.tree->statement;
  Names aliases;
  for_each_object(statement, [&](const Json& node) {
    if (!same_name(text_at(node, "schema_name") + "." + text_at(node, "table_name"), table.text())) return;
    aliases.push_back(text_at(node, "alias").empty() ? table.name : text_at(node, "alias"));
  });
  bool found = false;
  for_each_object(statement, [&](const Json& node) {
    if (has(node, "using_columns")) found = found || find_name(node["using_columns"].get<Names>(), column);
    if (!has(node, "column_names")) return;
    const Names parts = node["column_names"].get<Names>();
    found = found ||
            (same_name(parts.back(), column) && (parts.size() == 1 || find_name(aliases, parts[parts.size() - 2])));
  });
  return found && !aliases.empty();
}

}  // namespace granary::plan
