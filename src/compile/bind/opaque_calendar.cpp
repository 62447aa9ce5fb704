#include <algorithm>
#include <utility>

#include "compile/bind/binder.hpp"
#include "compile/bind/opaque.hpp"
#include "compile/calendar/rewriter.hpp"
#include "sql/print.hpp"

// Scopes aren't resolved here. A name means the same all through the query, or else it isn't known what it means.
namespace granary::compile {
namespace {

using Meanings = std::map<std::string, Value>;

Value named(const std::string& name, const Value& value) {
  return {sql::col(name), value.type, value.kind};
}

bool is_pending(const Value& value) {
  return value.type == "\"NULL\"" || (value.type.empty() && value.kind == TimeKind::None);
}

Value either(const Value& a, const Value& b) {
  if (is_pending(a) || is_pending(b)) return named(a.expr->name, is_pending(a) ? b : a);
  if (a.is_instant() != b.is_instant() || b.kind == TimeKind::Unknown) return {a.expr, "", TimeKind::Unknown};
  return named(a.expr->name, b.kind > a.kind || b.type == "DATE" ? b : a);
}

// The nearest expressions under a node for which `is_wanted` holds.
void find_under(Json& node, const std::function<bool(const Json&)>& is_wanted, std::vector<Json*>& found) {
  for (Json& child : node) {
    if (child.is_object() && has(child, "class") && is_wanted(child)) {
      found.push_back(&child);
    } else if (child.is_structured()) {
      find_under(child, is_wanted, found);
    }
  }
}

bool is_leaf(const Json& node) {
  return contains({"COLUMN_REF", "SUBQUERY", "STAR", "POSITIONAL_REFERENCE"}, text_at(node, "class"));
}

class SyntaxCalendar {
 public:
  SyntaxCalendar(engine::Syntax& syntax, const Origin& origin, const Shapes& tables, const Zoning& zoning)
      : syntax_(syntax), origin_(origin), tables_(tables), rewriter_(syntax, zoning) {}

  // Returns the result's columns, as far as the text lists them.
  Values run(Json& statement) {
    constexpr int most_rounds = 12;
    const auto is_same = [](const auto& a, const auto& b) {
      return a.first == b.first && a.second.type == b.second.type && a.second.kind == b.second.kind;
    };
    for (int round = 0; round < most_rounds; ++round) {
      Json copy = statement;
      visit(copy);
      if (std::ranges::equal(std::exchange(known_, std::exchange(defined_, {})), known_, is_same)) break;
    }
    is_final_ = true;
    return visit(statement);
  }

  Value meaning(const std::string& name) const {
    const auto found = known_.find(lower(name));
    return found == known_.end() ? unknown(name) : named(name, found->second);
  }

 private:
  Value unknown(const std::string& name) const {
    return {sql::col(name), "", is_final_ && has_instants_ ? TimeKind::Unknown : TimeKind::None};
  }

  void define(const std::string& name, const Value& value) {
    has_instants_ |= value.is_instant();
    if (name.empty() || is_pending(value)) return;
    const auto [entry, is_new] = defined_.try_emplace(lower(name), named(name, value));
    if (!is_new) entry->second = either(entry->second, value);
  }

  Values table(const Json& node) {
    const auto found = find_table(tables_, {text_at(node, "schema_name"), text_at(node, "table_name")});
    Values columns;
    const std::string alias = text_at(node, text_at(node, "alias").empty() ? "table_name" : "alias");
    for (const sql::Column& column : found == tables_.end() ? sql::Columns{} : found->second) {
      columns.push_back(rewriter_.stored(found->first, column));
      for (const std::string& name : {column.name, alias + "." + column.name}) define(name, columns.back());
    }
    return columns;
  }

  Values select_list(const Json& items, Values values, const Values& from) {
    for (size_t i = 0; i < items.size(); ++i) {
      std::string name = text_at(items[i], "alias");
      define(name, values[i]);
      if (name.empty() && has(items[i], "column_names")) name = items[i]["column_names"].back();
      values[i] = named(name, values[i]);
    }
    const auto is_star = [](const Json& item) { return text_at(item, "class") == "STAR"; };
    if (std::ranges::none_of(items, is_star)) return values;
    const bool is_bare = items.size() == 1 && items[0]["exclude_list"].empty() && items[0]["replace_list"].empty();
    return is_bare && !items[0].value("columns", false) ? from : Values{};
  }

  // The columns that a node gives: an expression's one, a query's or a table's, or those of each item of a list.
  Values visit(Json& node) {
    if (node.is_object() && has(node, "class")) return {expression(node)};
    Values columns;
    if (node.is_array()) {
      for (Json& item : node) std::ranges::copy(visit(item), std::back_inserter(columns));
    }
    if (!node.is_object()) return columns;
    std::map<std::string, Values> parts;
    for (const auto& [key, child] : node.items()) parts[key] = visit(child);
    for (const char* key : {"node", "query", "subquery", "values", "function"}) {
      if (!parts[key].empty()) columns = parts[key];
    }
    const std::string type = text_at(node, "type");
    if (type == "BASE_TABLE") columns = table(node);
    if (type == "TABLE_FUNCTION") {
      const std::string name = lower(text_at(node["function"], "function_name"));
      Value& rows = columns.at(0);
      if (name != "unnest") rows.type.resize(std::min(rows.type.size(), rows.type.rfind('[')));
      define(name, rows);
    }
    if (has(node, "select_list")) columns = select_list(node["select_list"], parts["select_list"], parts["from_table"]);
    if (has(node, "left") && type != "JOIN" && !text_at(node, "setop_type").contains("NAME")) {
      columns = parts["left"];
      for (size_t i = 0; i < std::min(columns.size(), parts["right"].size()); ++i)
        define(columns[i].expr->name, columns[i] = either(columns[i], parts["right"][i]));
    }
    for (const char* key : {"aliases", "column_name_alias"}) {
      for (size_t i = 0; has(node, key) && i < std::min(columns.size(), node[key].size()); ++i)
        define(node[key][i], columns[i] = named(node[key][i], columns[i]));
    }
    return columns;
  }

  Value leaf(Json& node, const std::string& name) {
    if (has(node, "column_names")) {
      const Names parts = node["column_names"].get<Names>();
      const std::string qualified = parts.size() > 1 ? parts[parts.size() - 2] + "." + parts.back() : "";
      return named(name, meaning(known_.contains(lower(qualified)) ? qualified : parts.back()));
    }
    if (!has(node, "subquery")) {
      if (has(node, "replace_list")) {
        for (Json& entry : node["replace_list"]) define(entry["key"], expression(entry["value"]));
      }
      return unknown(name);
    }
    const Values columns = visit(node["subquery"]);
    const Value first = columns.empty() ? unknown(name) : named(name, columns.front());
    if (!has(node, "child"))
      return text_at(node, "subquery_type") == "SCALAR" ? first : Value{sql::col(name), "BOOLEAN"};
    const Value tested = named("tested", expression(node["child"]));
    const sql::Expr test = sql::eq(tested.expr, first.expr);
    if (rewriter_.expression(test, {tested, first}).expr != test) throw Underivable();
    return {sql::col(name), "BOOLEAN"};
  }

  // Bound with a column in the place of each leaf and, if that needs conversions, printed and parsed again.
  Value bound(Json& node) {
    Json shell = node;
    std::vector<Json*> leaves;
    find_under(shell, is_leaf, leaves);
    Scope scope;
    Values values;
    std::map<std::string, Json> originals;
    for (Json* each : leaves) {
      // A name of one part stays, since it may be a lambda's parameter.
      const bool is_plain = has(*each, "column_names") && (*each)["column_names"].size() == 1;
      const std::string name =
          is_plain ? (*each)["column_names"][0].get<std::string>() : fmt("_leaf.{}", values.size());
      values.push_back(leaf(*each, name));
      scope.columns.push_back({.name = name, .value = values.back().expr});
      originals[name] = *each;
      replace(*each, column_node(name));
    }
    const sql::Expr written = Binder(tables_, {}).expression(shell, scope);
    Value value = rewriter_.expression(written, values);
    if (is_final_)
      replace(node, filled(value.expr == written ? shell : parsed(syntax_, sql::to_duckdb(value.expr)), originals));
    return named("", value);
  }

  Value expression(Json& node) {
    try {
      return is_leaf(node) ? leaf(node, "") : bound(node);
    } catch (const Unsupported&) {
      std::vector<Json*> operands;
      find_under(node, [](const Json&) { return true; }, operands);
      Values values;
      for (Json* operand : operands) values.push_back(expression(*operand));
      return {sql::col(""), "", joint_kind(values) == TimeKind::None ? TimeKind::None : TimeKind::Unknown};
    } catch (const Underivable& time) {
      if (is_final_) throw time.at(origin_.of(node));
      return {sql::col(""), "", TimeKind::Unknown};
    }
  }

  engine::Syntax& syntax_;
  const Origin& origin_;
  const Shapes& tables_;
  CalendarRewriter rewriter_;
  Meanings known_;    // from the round before
  Meanings defined_;  // in this one
  bool has_instants_ = false;
  bool is_final_ = false;
};

}  // namespace

TimeKinds put_syntax_in_calendar(engine::Syntax& syntax, Json& statement, const Origin& origin, const Shapes& tables,
                                 const Zoning& zoning, const sql::Columns& columns) {
  SyntaxCalendar calendar(syntax, origin, tables, zoning);
  const Values listed = calendar.run(statement);
  Values result;
  for (const sql::Column& column : columns) {
    const Value value = listed.size() == columns.size() ? listed[result.size()] : calendar.meaning(column.name);
    const bool is_told = value.type == column.type || column.type.contains("TIMESTAMP");
    result.push_back({sql::col(column.name), column.type, is_told ? value.kind : TimeKind::None});
  }
  return kinds_of(result);
}

}  // namespace granary::compile
