#include <algorithm>
#include <optional>

#include "plan/bind/functions.hpp"
#include "plan/bind/opaque.hpp"
#include "plan/bind/query.hpp"
#include "sql/exact.hpp"
#include "sql/print.hpp"

namespace granary::plan {
namespace {

using Visit = std::function<void(Json&)>;

Json ascending(Json value) {
  value["alias"] = "";
  return {{"type", "ORDER_DEFAULT"}, {"null_order", "ORDER_DEFAULT"}, {"expression", std::move(value)}};
}

bool is_class(const Json& node, std::string_view name) {
  return text_at(node, "class") == name;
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

bool is_grouped(const Json& query) {
  return has(query, "select_list") &&
         (!query["group_expressions"].empty() || text_at(query, "aggregate_handling") == "FORCE_AGGREGATES" ||
          any_own(query["select_list"], is_aggregate_call));
}

// Each of its rows is one of its FROM, in the same order.
bool passes_rows(Json& query) {
  return has(query, "select_list") && !is_grouped(query) && modifier_of(query, "DISTINCT_MODIFIER") == nullptr;
}

// A recursion that only a LIMIT over it can stop.
bool is_endless(const Json& query) {
  if (!has(query, "cte_name") || !query.value("union_all", false)) return false;
  const Json& step = query["right"];
  return has(step, "from_table") && !has(step, "where_clause") &&
         same_name(text_at(step["from_table"], "table_name"), text_at(query, "cte_name"));
}

// Where an ORDER BY's key stands in the select list, from 1. Zero if that isn't known.
size_t position_of(const Json& key, const Json& query) {
  if (is_class(key, "CONSTANT")) {
    const Json number = key["value"].value("value", Json());
    return number.is_number_unsigned() ? number.get<size_t>() : 0;
  }
  if (has(query, "left")) return position_of(key, query["left"]);
  if (!has(key, "column_names") || key["column_names"].size() > 1 || has_star(query)) return 0;
  const Json& items = query["select_list"];
  for (size_t i = 0; i < items.size(); ++i) {
    if (same_name(name_of(items[i]), key["column_names"][0].get<std::string>())) return i + 1;
  }
  return 0;
}

class Settler {
 public:
  Settler(engine::Syntax& syntax, const Origin& origin, const Shapes& tables)
      : syntax_(syntax), origin_(origin), tables_(tables) {}

  // Inner queries first, and WITH queries before their readers, which may copy them.
  void run(Json& node) {
    if (!node.is_structured()) return;
    const bool is_query = node.is_object() && has(node, "modifiers");
    if (is_query) {
      for (Json& entry : node["cte_map"]["map"])
        has_shadowing_ |= !definitions_.insert_or_assign(lower(text_at(entry, "key")), &entry["value"]).second;
    }
    for (Json& child : node) run(child);
    if (is_query) settle(node);
  }

 private:
  [[noreturn]] void refuse(const Json& node, const std::string& what, const std::string& mend) const {
    throw invalid(origin_.of(node), what + " depends on the order of rows, so a rebuild could give another result",
                  mend);
  }

  void settle(Json& query) {
    inherited_.reset();
    if (is_endless(query) && !gives_own_order(query["left"], {})) order_result(query["left"]);
    for_each_own(query, [&](Json& node) {
      if (is_class(node, "WINDOW")) window(node, query);
      if (is_aggregate_call(node) && is_order_sensitive(lower(text_at(node, "function_name"))))
        order_arguments(node["order_bys"]["orders"], node, query);
      if (text_at(node, "ref_type") == "POSITIONAL") refuse(node, "POSITIONAL JOIN", "join on a key");
      if (text_at(node, "ref_type") == "ASOF") asof(node);
    });
    if (has(query, "select_list")) show_least_intervals(query);
    const Json* distinct = modifier_of(query, "DISTINCT_MODIFIER");
    if ((distinct != nullptr && !(*distinct)["distinct_on_targets"].empty()) ||
        modifier_of(query, "LIMIT_MODIFIER") != nullptr || modifier_of(query, "LIMIT_PERCENT_MODIFIER") != nullptr)
      order_limited(query);
  }

  bool is_stored_interval(const Json& from, const std::string& name) const {
    if (text_at(from, "type") == "JOIN")
      return is_stored_interval(from["left"], name) || is_stored_interval(from["right"], name);
    const auto stored = find_table(tables_, {text_at(from, "schema_name"), text_at(from, "table_name")});
    return stored != tables_.end() && std::ranges::any_of(stored->second, [&](const sql::Column& column) {
             return column.type == "INTERVAL" && same_name(column.name, name);
           });
  }

  // A group of equal intervals would show whichever came first.
  void show_least_intervals(Json& query) {
    for (Json& group : query["group_expressions"]) {
      const Json* at = item_at(query, group);
      Json key = at != nullptr ? *at : group;
      key["alias"] = "";
      if (!has(key, "column_names") || !is_stored_interval(query["from_table"], name_of(key))) continue;
      group = key;
      const std::string variant = sql::to_duckdb(sql::variant_of(sql::col("_key"), "INTERVAL"));
      const std::string least = fmt("CASE WHEN _key IS NOT NULL THEN arg_min(_key, {}) END", variant);
      for (Json& item : query["select_list"]) {
        if (item.value("column_names", Names{}) != key["column_names"].get<Names>()) continue;
        item["alias"] = name_of(item);
        replace(item, filled(parsed(syntax_, least), {{"_key", key}}));
      }
    }
  }

  void order_limited(Json& query) {
    if (modifier_of(query, "ORDER_MODIFIER") == nullptr) {
      if (gives_own_order(query, {})) return;
      Json keys = passes_rows(query) ? inherited_order(query) : Json::array();
      // Bare, a key would be looked for in the select list.
      for (Json& key : keys)
        key["expression"] = filled(parsed(syntax_, "coalesce(_key)"), {{"_key", key["expression"]}});
      if (!keys.empty())
        query["modifiers"].insert(query["modifiers"].begin(), Json{{"type", "ORDER_MODIFIER"}, {"orders", keys}});
    }
    order_result(query);
  }

  void order_result(Json& query) {
    const bool is_distinct = modifier_of(query, "DISTINCT_MODIFIER") != nullptr;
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

  // The WITH query that a FROM names, or null.
  Json* definition_of(const Json& from) const {
    const auto found = definitions_.find(lower(text_at(from, "table_name")));
    return found == definitions_.end() || !text_at(from, "schema_name").empty() ? nullptr : found->second;
  }

  // The query whose rows are all that `query` reads. Null if there is none.
  Json* source_of(Json& query) const { return has(query, "from_table") ? query_of(query["from_table"]) : nullptr; }

  Json* query_of(Json& from) const {
    if (has(from, "subquery")) return &from["subquery"]["node"];
    Json* definition = definition_of(from);
    return definition == nullptr ? nullptr : &(*definition)["query"]["node"];
  }

  // Rows of unnest(), range() or VALUES come in an order that owes nothing to storage.
  bool has_own_order(Json& from, const std::set<const Json*>& readers) {
    const std::string type = text_at(from, "type");
    if (type == "JOIN") return has_own_order(from["left"], readers) && has_own_order(from["right"], readers);
    if (type == "PIVOT") return from["aggregates"].empty() && has_own_order(from["source"], readers);
    Json* query = query_of(from);
    if (query == nullptr) return type != "BASE_TABLE";
    return readers.contains(query) ? has(*query, "cte_name") : gives_own_order(*query, readers);
  }

  bool gives_own_order(Json& query, std::set<const Json*> readers) {
    readers.insert(&query);
    if (is_endless(query)) return true;
    if (has(query, "left")) {
      const bool appends = has(query, "cte_name") ||
                           (query.value("setop_all", false) && text_at(query, "setop_type").starts_with("UNION"));
      return appends && gives_own_order(query["left"], readers) && gives_own_order(query["right"], readers);
    }
    return passes_rows(query) && has_own_order(query["from_table"], readers);
  }

  // Whether a function over the query's rows, with no order of its own, needs none.
  bool reads_own_order(const Json& function, Json& query) {
    if (!has(query, "from_table") || function.value("distinct", false)) return false;
    if (is_class(function, "WINDOW") && (is_grouped(query) || !function["orders"].empty())) return false;
    return has_own_order(query["from_table"], {});
  }

  bool reads_sorted(Json& query) const {
    std::set<const Json*> seen;
    for (Json* source = source_of(query); source != nullptr && seen.insert(source).second;
         source = source_of(*source)) {
      if (modifier_of(*source, "ORDER_MODIFIER") != nullptr) return true;
      if (!passes_rows(*source)) break;
    }
    return false;
  }

  // Puts a copy in the place of a WITH query's name, so that its other readers see no change.
  void copy_definition(Json& from) const {
    const Json* definition = definition_of(from);
    if (definition == nullptr || has_shadowing_ || has((*definition)["query"]["node"], "cte_name")) return;
    Json names = from["column_name_alias"];
    for (size_t i = names.size(); i < (*definition)["aliases"].size(); ++i)
      names.push_back((*definition)["aliases"][i]);
    const std::string alias = text_at(from, text_at(from, "alias").empty() ? "table_name" : "alias");
    from = {{"type", "SUBQUERY"}, {"alias", alias}, {"subquery", (*definition)["query"]}, {"column_name_alias", names}};
  }

  // A key of the source's order as `query` can read it, if need be through a column that its stars leave out. Null if
  // there is no way.
  Json exposed(Json key, Json& query) {
    Json& from = query["from_table"];
    Json& source = *source_of(query);
    if (is_class(key, "STAR")) {
      Json rows = Json::array();
      add_tables(from, rows);
      return rows.at(0);
    }
    const bool is_sorted = modifier_of(source, "ORDER_MODIFIER") != nullptr;
    if (const size_t position = is_sorted ? position_of(key, source) : 0; position > 0)
      return parsed(syntax_, fmt("#{}", position));
    const auto is_pattern = [](const Json& node) { return is_class(node, "STAR") && has(node, "expr"); };
    if (!has(from, "subquery") || !has(source, "select_list") || modifier_of(source, "DISTINCT_MODIFIER") != nullptr ||
        any_own(query["select_list"], is_pattern)) {
      const bool is_passed = is_sorted && has(key, "column_names") && has_star(source) &&
                             from.value("column_name_alias", Json::array()).empty();
      return is_passed ? column_node(name_of(key)) : Json();
    }
    for (const Json& item : source["select_list"]) {
      if (is_sorted && key.value("column_names", Names{}).size() == 1 &&
          same_name(text_at(item, "alias"), key["column_names"][0].get<std::string>()))
        key = item;
    }
    const std::string name = fmt("_order_{}", ++aliases_);
    key["alias"] = name;
    source["select_list"].push_back(std::move(key));
    for_each_own(query["select_list"], [&](Json& node) {
      const std::string table = text_at(node, "relation_name");
      if (is_class(node, "STAR") && (table.empty() || same_name(table, text_at(from, "alias"))))
        node["exclude_list"].push_back(name);
    });
    return column_node(name);
  }

  // The written order of the rows that a query reads, as far as it can be followed.
  Json written_order(Json& query) {
    Json keys = Json::array();
    if (!reads_sorted(query)) return keys;
    copy_definition(query["from_table"]);
    Json& source = *source_of(query);
    const Json* order = modifier_of(source, "ORDER_MODIFIER");
    if (order == nullptr && !has(query["from_table"], "subquery")) return keys;
    Json written = order != nullptr ? (*order)["orders"] : written_order(source);
    for (Json& key : written) {
      key["expression"] = exposed(key["expression"], query);
      if (key["expression"].is_null()) break;
      keys.push_back(key);
    }
    return keys;
  }

  // The engine doesn't promise to keep a subquery's order, so what relies on it is given it as its own.
  Json inherited_order(Json& query) {
    if (!inherited_) inherited_ = written_order(query);
    return *inherited_;
  }

  void order_arguments(Json& orders, const Json& function, Json& query) {
    const bool sees_groups = is_class(function, "WINDOW") && is_grouped(query);
    if (orders.empty() && !function.value("distinct", false) && !sees_groups) orders = inherited_order(query);
    if (orders.empty() && reads_own_order(function, query)) return;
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
      if (node["orders"].empty() && !is_grouped(query)) node["orders"] = inherited_order(query);
      if (reads_own_order(node, query)) return;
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
  bool has_shadowing_ = false;                // two of them have one name
  std::optional<Json> inherited_;             // by the query that is being settled
  int aliases_ = 0;
};

}  // namespace

bool is_aggregate_call(const Json& node) {
  return is_class(node, "FUNCTION") && is_aggregate(lower(text_at(node, "function_name")));
}

void settle_ties_in_syntax(engine::Syntax& syntax, Json& statement, const Origin& origin, const Shapes& tables) {
  Settler(syntax, origin, tables).run(statement);
}

}  // namespace granary::plan
