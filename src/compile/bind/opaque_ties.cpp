#include <algorithm>
#include <ranges>

#include "compile/bind/functions.hpp"
#include "compile/bind/opaque.hpp"
#include "compile/query.hpp"

namespace granary::compile {
namespace {

using Visit = std::function<void(Json&)>;

Json ascending(Json value) {
  value["alias"] = "";
  return {{"type", "ORDER_DEFAULT"}, {"null_order", "ORDER_DEFAULT"}, {"expression", std::move(value)}};
}

bool is_class(const Json& node, std::string_view name) {
  return text_at(node, "class") == name;
}

bool is_aggregate_call(const Json& node) {
  return is_class(node, "FUNCTION") && is_aggregate(lower(text_at(node, "function_name")));
}

// Visits the objects under a query's node, but for those of other queries.
void for_each_own(Json& node, const Visit& visit) {
  for (Json& child : node) {
    if (!child.is_structured() || (child.is_object() && has(child, "modifiers"))) continue;
    for_each_own(child, visit);
    if (child.is_object()) visit(child);
  }
}

bool any_own(Json node, const std::function<bool(const Json&)>& test) {
  bool found = test(node);
  for_each_own(node, [&](const Json& part) { found = found || test(part); });
  return found;
}

Json* modifier_of(Json& query, std::string_view type) {
  for (Json& modifier : query["modifiers"]) {
    if (text_at(modifier, "type") == type) return &modifier;
  }
  return nullptr;
}

bool has_star(const Json& query) {
  return any_own(query.value("select_list", Json::array()), [](const Json& node) { return is_class(node, "STAR"); });
}

// Null if it is no position in the select list.
const Json* item_at(const Json& query, const Json& position) {
  if (!is_class(position, "CONSTANT") || !position["value"].value("value", Json()).is_number_unsigned()) return nullptr;
  const size_t index = position["value"]["value"].get<size_t>() - 1;
  return has(query, "select_list") && index < query["select_list"].size() ? &query["select_list"][index] : nullptr;
}

std::string name_of(const Json& item) {
  const std::string alias = text_at(item, "alias");
  return alias.empty() && has(item, "column_names") ? item["column_names"].back().get<std::string>() : alias;
}

class Settler {
 public:
  Settler(engine::Syntax& syntax, const Origin& origin, const Shapes& tables)
      : syntax_(syntax), origin_(origin), tables_(tables) {}

  void run(Json& statement) {
    std::vector<Json*> queries;
    for_each_object(statement, [&](Json& node) {
      if (!has(node, "modifiers")) return;
      queries.push_back(&node);
      for (Json& entry : node["cte_map"]["map"]) definitions_[lower(text_at(entry, "key"))] = &entry["value"];
    });
    // Inner ones first, since settling a query moves its parts.
    for (Json* query : std::views::reverse(queries)) settle(*query);
  }

 private:
  [[noreturn]] void refuse(const Json& node, const std::string& what, const std::string& mend) const {
    throw invalid(origin_.of(node), what + " depends on the order of rows, so a rebuild could give another result",
                  mend);
  }

  void settle(Json& query) {
    for_each_own(query, [&](Json& node) {
      if (is_class(node, "WINDOW")) window(node, query);
      if (is_aggregate_call(node) && is_order_sensitive(lower(text_at(node, "function_name"))))
        order_arguments(node["order_bys"]["orders"], node, query);
      if (text_at(node, "ref_type") == "POSITIONAL") refuse(node, "POSITIONAL JOIN", "join on a key");
      if (text_at(node, "ref_type") == "ASOF") asof(node);
    });
    const Json* distinct = modifier_of(query, "DISTINCT_MODIFIER");
    if ((distinct != nullptr && !(*distinct)["distinct_on_targets"].empty()) ||
        modifier_of(query, "LIMIT_MODIFIER") != nullptr || modifier_of(query, "LIMIT_PERCENT_MODIFIER") != nullptr)
      order_result(query, distinct != nullptr);
  }

  void order_result(Json& query, bool is_distinct) {
    const Json all = ascending(parsed(syntax_, "COLUMNS(*)"));
    Json* order = modifier_of(query, "ORDER_MODIFIER");
    if (order == nullptr) {
      query["modifiers"].insert(query["modifiers"].begin() + (is_distinct ? 1 : 0),
                                Json{{"type", "ORDER_MODIFIER"}, {"orders", Json::array({all})}});
    } else if (!is_class((*order)["orders"].back()["expression"], "STAR")) {
      const Json* first = &query;
      while (has(*first, "left")) first = &(*first)["left"];
      const bool is_listed = !has_star(*first);
      for (size_t i = 1; is_listed && i <= (*first)["select_list"].size(); ++i)
        (*order)["orders"].push_back(ascending(parsed(syntax_, std::to_string(i))));
      if (!is_listed) (*order)["orders"].push_back(all);
    }
  }

  // The query whose rows are all that `query` reads. Null if there is none.
  Json* source_of(Json& query) {
    if (!has(query, "from_table")) return nullptr;
    Json& from = query["from_table"];
    if (has(from, "subquery")) return &from["subquery"]["node"];
    const auto found = definitions_.find(lower(text_at(from, "table_name")));
    return found == definitions_.end() || !text_at(from, "schema_name").empty() ? nullptr
                                                                                : &(*found->second)["query"]["node"];
  }

  // The engine doesn't promise to keep a subquery's order, so a function that relies on it is given it as its own.
  Json inherited_order(const Json& function, Json& query) {
    const auto refusal = [&] {
      refuse(function, text_at(function, "function_name") + "()",
             "give it an ORDER BY of its own, as in list(x ORDER BY y) or row_number() OVER (ORDER BY y)");
    };
    Json* source = source_of(query);
    const Json* order = source == nullptr ? nullptr : modifier_of(*source, "ORDER_MODIFIER");
    if (order == nullptr) {
      for (std::set<const Json*> seen; source != nullptr && seen.insert(source).second; source = source_of(*source)) {
        if (modifier_of(*source, "ORDER_MODIFIER") != nullptr) refusal();
      }
      return Json::array();
    }
    const bool can_add = has(query["from_table"], "subquery") && !has_star(query) && has(*source, "select_list") &&
                         modifier_of(*source, "DISTINCT_MODIFIER") == nullptr;
    Json keys = (*order)["orders"];
    for (Json& key : keys) {
      const Json* item = has_star(*source) ? nullptr : item_at(*source, key["expression"]);
      Json value = item != nullptr ? *item : key["expression"];
      std::string name = name_of(value);
      const auto is_it = [&](const Json& each) { return same_name(name_of(each), name) || is_class(each, "STAR"); };
      if (is_class(value, "STAR")) {
        key["expression"] = row_keys(query).at(0);
        continue;
      }
      if (name.empty() || (has(*source, "select_list") && std::ranges::none_of((*source)["select_list"], is_it))) {
        if (!can_add) refusal();
        value["alias"] = name = fmt("_order_{}", (*source)["select_list"].size());
        (*source)["select_list"].push_back(value);
      }
      key["expression"] = column_node(name);
    }
    return keys;
  }

  void order_arguments(Json& orders, const Json& function, Json& query) {
    if (orders.empty() && !function.value("distinct", false)) orders = inherited_order(function, query);
    for (const Json& argument : function["children"]) {
      if (!is_class(argument, "CONSTANT")) orders.push_back(ascending(argument));
    }
  }

  // A table's name stands for its whole row.
  void add_tables(Json& from, Json& keys) {
    if (text_at(from, "type") == "JOIN") {
      add_tables(from["left"], keys);
      if (!contains({"SEMI", "ANTI"}, text_at(from, "join_type"))) add_tables(from["right"], keys);
    } else if (text_at(from, "type") != "EMPTY") {
      if (text_at(from, "alias").empty())
        from["alias"] = has(from, "table_name") ? text_at(from, "table_name") : fmt("_rows_{}", ++aliases_);
      keys.push_back(column_node(from["alias"]));
    }
  }

  // Values that tell apart the rows that a query's windows see.
  Json row_keys(Json& query) {
    Json keys = Json::array();
    const auto summarises = [](const Json& node) { return is_aggregate_call(node) || is_class(node, "WINDOW"); };
    if (!has(query, "select_list")) return keys;
    if (text_at(query, "aggregate_handling") == "FORCE_AGGREGATES") {
      for (const Json& item : query["select_list"]) {
        // GROUP BY ALL lets no item have both an aggregate and a bare column.
        if (!any_own(item, summarises)) keys.push_back(filled(parsed(syntax_, "min(_item)"), {{"_item", item}}));
      }
    }
    for (const Json& group : query["group_expressions"]) {
      const Json* item = item_at(query, group);
      keys.push_back(item != nullptr ? *item : group);
    }
    if (keys.empty() && !any_own(query["select_list"], is_aggregate_call)) add_tables(query["from_table"], keys);
    return keys;
  }

  void window(Json& node, Json& query) {
    const std::string name = lower(text_at(node, "function_name"));
    const bool picks = is_order_sensitive(name) || name.ends_with("_value");
    const bool counts_rows = text_at(node, "start").ends_with("_ROWS") || text_at(node, "end").ends_with("_ROWS");
    if (contains({"row_number", "ntile", "lag", "lead"}, name) || (counts_rows && (picks || is_aggregate(name)))) {
      if (node["orders"].empty()) node["orders"] = inherited_order(node, query);
      for (const Json& key : row_keys(query)) node["orders"].push_back(ascending(key));
    } else if (picks) {
      // More keys in the window's own order would change which rows are peers.
      if (node["arg_orders"].empty() && !node.value("distinct", false)) node["arg_orders"] = node["orders"];
      order_arguments(node["arg_orders"], node, query);
    }
  }

  // Those of a table's columns that the text or the catalog names. A WITH query may shadow the one that it reads.
  Names columns_of(const Json& from, size_t depth = 0) {
    Names names = from.value("column_name_alias", Names{});
    const auto stored = find_table(tables_, {text_at(from, "schema_name"), text_at(from, "table_name")});
    if (stored != tables_.end()) return concat(names, sql::names_of(stored->second));
    Json reader{{"from_table", from}};
    const Json* query = source_of(reader);
    for (const Json& item : query != nullptr ? query->value("select_list", Json::array()) : Json::array())
      names = concat(names, is_class(item, "STAR") && depth < definitions_.size() + 4
                                ? columns_of((*query)["from_table"], depth + 1)
                                : Names{name_of(item)});
    return names;
  }

  // Of the right rows that are equally near, just one is kept.
  void asof(Json& join) {
    Json tables = Json::array();
    add_tables(join["right"], tables);
    const std::string right = text_at(join["right"], "alias");
    const Names columns = columns_of(join["right"]);
    // 1 for a value of the right table, -1 for one of another, and 0 if its columns don't say.
    const auto side = [&](const Json& value) {
      int found = 0;
      any_own(value, [&](const Json& node) {
        const Names parts = node.is_object() ? node.value("column_names", Names{}) : Names{};
        if (parts.size() > 1) found = same_name(parts[parts.size() - 2], right) ? 1 : -1;
        if (parts.size() == 1 && find_name(columns, parts[0])) found = 1;
        return false;
      });
      return found;
    };
    Json keys = Json::array();
    for (const Json& name : join["using_columns"]) keys.push_back(column_node(name));
    const Json& condition = join["condition"];
    const bool is_many = text_at(condition, "type") == "CONJUNCTION_AND";
    for (const Json& test : is_many ? condition["children"] : keys.empty() ? Json::array({condition}) : Json::array()) {
      if (right.empty() || !is_class(test, "COMPARISON") || side(test["left"]) == side(test["right"]))
        refuse(join, "this ASOF JOIN", "compare a column of each table in its ON, with the table's name before it");
      keys.push_back(test[side(test["left"]) > side(test["right"]) ? "left" : "right"]);
    }
    Json first = parsed(syntax_, "(FROM t QUALIFY row_number() OVER () = 1)")["subquery"];
    first["node"]["from_table"] = join["right"];
    first["node"]["qualify"]["left"]["partitions"] = keys;
    first["node"]["qualify"]["left"]["orders"] = Json::array({ascending(tables.at(0))});
    join["right"] = {{"type", "SUBQUERY"}, {"alias", right}, {"subquery", first}};
  }

  engine::Syntax& syntax_;
  const Origin& origin_;
  const Shapes& tables_;
  std::map<std::string, Json*> definitions_;  // of WITH queries
  int aliases_ = 0;
};

}  // namespace

void settle_ties_in_syntax(engine::Syntax& syntax, Json& statement, const Origin& origin, const Shapes& tables) {
  Settler(syntax, origin, tables).run(statement);
}

}  // namespace granary::compile
