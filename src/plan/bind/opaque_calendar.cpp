#include <algorithm>
#include <ranges>
#include <utility>

#include "plan/bind/binder.hpp"
#include "plan/bind/functions.hpp"
#include "plan/bind/opaque.hpp"
#include "plan/bind/opaque_scope.hpp"
#include "plan/calendar/rewriter.hpp"
#include "sql/print.hpp"

namespace granary::plan {
namespace {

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

// Whether a SELECT has a bare star, or one of these names bare.
bool reads_bare(Json& select, const Names& names) {
  std::vector<Json*> leaves;
  find_under(select, is_leaf, leaves);
  std::vector<Json*> items;
  find_under(select["select_list"], is_leaf, items);
  const auto is_star = [](const Json* node) {
    return text_at(*node, "class") == "STAR" && text_at(*node, "relation_name").empty();
  };
  return std::ranges::any_of(items, is_star) || std::ranges::any_of(leaves, [&](const Json* node) {
           const Names parts = node->value("column_names", Names{});
           return parts.size() == 1 && find_name(names, parts[0]);
         });
}

class SyntaxCalendar {
 public:
  SyntaxCalendar(engine::Syntax& syntax, const Origin& origin, const Shapes& tables, const Zoning& zoning)
      : syntax_(syntax), origin_(origin), tables_(tables), rewriter_(syntax, zoning), times_(zoning.zone) {}

  Listing query(Json& node) {
    const auto outer = definitions_;
    for (Json& entry : node["cte_map"]["map"]) {
      Listing columns = query(entry["value"]["query"]["node"]);
      columns.rename(entry["value"]["aliases"]);
      definitions_[lower(text_at(entry, "key"))] = columns;
    }
    Listing columns = has(node, "left") ? set_operation(node) : select(node);
    definitions_ = outer;
    return columns;
  }

  Value unknown(const std::string& name) const {
    return {sql::col(name), "", has_instants_ ? TimeKind::Unknown : TimeKind::None};
  }

 private:
  struct Level {
    Listing from;
    Listing aliases;
    Listing summaries;  // aliases that win over a column outside aggregates, since the column isn't grouped
  };

  Listing table(const Json& node) {
    const auto defined = definitions_.find(lower(text_at(node, "table_name")));
    if (defined != definitions_.end() && text_at(node, "schema_name").empty()) return defined->second;
    const auto found = find_table(tables_, {text_at(node, "schema_name"), text_at(node, "table_name")});
    Listing columns{.is_whole = found != tables_.end()};
    for (const sql::Column& column : columns.is_whole ? found->second : sql::Columns{}) {
      columns.add(column.name, rewriter_.stored(found->first, column));
      has_instants_ |= columns.columns.back().value.is_instant();
    }
    return columns;
  }

  Listing table_function(Json& node) {
    const std::string name = lower(text_at(node["function"], "function_name"));
    Value rows = expression(node["function"]);
    Listing columns;
    if (name.starts_with("json_")) {
      for (const char* part : {"key", "value", "type", "atom", "id", "parent", "fullkey", "path"})
        columns.add(part, {.type = "VARCHAR"});
      return columns;
    }
    if (name != "unnest") rows.type = rows.type.element();
    columns.add(name, rows);
    if (text_at(node, "with_ordinality") == "WITH_ORDINALITY") columns.add("ordinality", {.type = "BIGINT"});
    return columns;
  }

  Listing values(Json& rows) {
    Listing columns;
    for (Json& row : rows) {
      for (size_t i = 0; i < row.size(); ++i) {
        const Value value = expression(row[i]).as_column(fmt("col{}", i));
        if (i == columns.columns.size()) columns.add(value.expr->name, value);
        columns.columns[i].value = either(columns.columns[i].value, value);
      }
    }
    return columns;
  }

  Listing pivot(Json& node, Json& select) {
    const Listing source = from(node["source"], select);
    if (!node["unpivot_names"].empty()) return unpivoted(node, source);
    levels_.push_back({source});
    Values aggregates;
    for (Json& aggregate : node["aggregates"]) aggregates.push_back(expression(aggregate));
    expressions_under(node["pivots"]);
    levels_.pop_back();
    return pivoted(node, source, aggregates);
  }

  // USING can hold no conversion, so a join that needs one is given an ON.
  void spell_out_using(Json& node, const Names& shared, const Listing& left, const Listing& right, Json& select) {
    Names tests;
    bool can_spell = !reads_bare(select, shared) && text_at(node, "ref_type") != "NATURAL";
    bool converts = false;
    for (const std::string& name : shared) {
      const Listed* ours = left.find(name);
      const Listed* theirs = right.find(name);
      can_spell = can_spell && ours != nullptr && theirs != nullptr && !ours->table.empty() && !theirs->table.empty();
      if (ours == nullptr || theirs == nullptr) continue;
      converts = converts || needs_conversion(ours->value, theirs->value);
      const bool is_nearest = text_at(node, "ref_type") == "ASOF" && name == shared.back();
      tests.push_back(fmt("{0}.{1} {2} {3}.{1}", sql::quote_name(ours->table), sql::quote_name(name),
                          is_nearest ? ">=" : "=", sql::quote_name(theirs->table)));
    }
    if (!converts) return;
    if (!can_spell) {
      throw invalid(origin_.of(node),
                    "this join sets an instant beside a date or a local time, which needs the project's time zone",
                    "write its condition with ON, as in ON a.sold_at = b.day");
    }
    node["using_columns"] = Json::array();
    node["condition"] = parsed(syntax_, join(tests, " AND "));
  }

  bool needs_conversion(const Value& left, const Value& right) const {
    Values pair{left, right};
    times_.compare(pair);
    return pair[0].expr != left.expr || pair[1].expr != right.expr;
  }

  Listing joined(Json& node, Json& select) {
    const Listing left = from(node["left"], select);
    levels_.push_back({left});
    const Listing right = from(node["right"], select);
    Names shared = node.value("using_columns", Names{});
    for (const Listed& column : left.columns) {
      if (text_at(node, "ref_type") == "NATURAL" && right.find(column.name()) != nullptr)
        shared.push_back(column.name());
    }
    try {
      if (!shared.empty()) spell_out_using(node, shared, left, right, select);
    } catch (const Underivable& time) {
      throw time.at(origin_.of(node));
    }
    Listing both{left.columns, left.is_whole && right.is_whole};
    for (Listed column : right.columns) {
      column.needs_table = column.needs_table || find_name(shared, column.name());
      both.columns.push_back(column);
    }
    levels_.back() = {both};
    if (has(node, "condition")) expression(node["condition"]);
    levels_.pop_back();
    return contains({"SEMI", "ANTI"}, text_at(node, "join_type")) ? left : both;
  }

  Listing from(Json& node, Json& select) {
    const std::string type = text_at(node, "type");
    if (type == "JOIN") return joined(node, select);
    Listing columns{.is_whole = type == "EMPTY"};
    if (type == "BASE_TABLE") columns = table(node);
    if (type == "SUBQUERY") columns = query(node["subquery"]["node"]);
    if (type == "TABLE_FUNCTION") columns = table_function(node);
    if (type == "EXPRESSION_LIST") columns = values(node["values"]);
    if (type == "PIVOT") columns = pivot(node, select);
    if (type == "SHOW_REF" && has(node, "query")) query(node["query"]);
    columns.rename(node.value("column_name_alias", Json::array()));
    const std::string alias = text_at(node, text_at(node, "alias").empty() ? "table_name" : "alias");
    // A table function's one column also goes by the table's name.
    if (type == "TABLE_FUNCTION" && !alias.empty() && columns.find(alias) == nullptr)
      levels_.back().aliases.add(alias, columns.columns.empty() ? unknown(alias) : columns.columns[0].value);
    for (Listed& column : columns.columns) column.table = alias;
    return columns;
  }

  void select_item(Json& item, Listing& columns) {
    if (text_at(item, "class") == "STAR") {
      std::map<std::string, Value> replaced;
      for (Json& entry : item["replace_list"]) replaced[lower(text_at(entry, "key"))] = expression(entry["value"]);
      columns.add_star(item, levels_.back().from, replaced);
      return;
    }
    std::vector<Json*> stars;
    find_under(item, is_leaf, stars);
    std::erase_if(stars, [](const Json* node) { return text_at(*node, "class") != "STAR"; });
    // Such as max(COLUMNS(*)), whose columns keep their names.
    if (!stars.empty()) columns.add_star(*stars[0], levels_.back().from, {});
    const bool unnests = same_name(text_at(item, "function_name"), "unnest");
    std::string name = text_at(item, "alias");
    const bool is_alias = !name.empty();
    if (!is_alias && has(item, "column_names")) name = item["column_names"].back();
    const Value value = expression(item);
    if (is_alias) levels_.back().aliases.add(name, value);
    if (!stars.empty() || (unnests && value.type.element().is(sql::Family::Struct))) columns.is_whole = false;
    columns.add(name, value);
  }

  Listing select(Json& node) {
    levels_.emplace_back();
    Listing source = from(node["from_table"], node);
    levels_.back().from = std::move(source);
    const bool is_grouped =
        !node["group_expressions"].empty() || text_at(node, "aggregate_handling") == "FORCE_AGGREGATES";
    Listing columns;
    for (Json& item : node["select_list"]) select_item(item, columns);
    if (has(node, "where_clause")) expression(node["where_clause"]);
    Names groups;
    for (Json& group : node["group_expressions"]) {
      if (has(group, "column_names")) groups.push_back(group["column_names"].back());
      expression(group);
    }
    for (const Listed& alias : levels_.back().aliases.columns) {
      if (is_grouped && !find_name(groups, alias.name())) levels_.back().summaries.columns.push_back(alias);
    }
    for (const char* clause : {"having", "qualify"}) {
      if (has(node, clause)) expression(node[clause]);
    }
    expressions_under(node["modifiers"]);
    levels_.pop_back();
    return columns;
  }

  // Puts a SELECT over the branch, which gives `converted` by position in the place of its own columns.
  void convert_branch(Json& branch, const Listing& own, const std::map<size_t, sql::Expr>& converted) {
    if (converted.empty()) return;
    Json outer = parsed(syntax_, "(SELECT 1 FROM (SELECT 1))")["subquery"]["node"];
    outer["select_list"] = Json::array();
    for (size_t i = 0; i < own.columns.size(); ++i) {
      Json item = parsed(syntax_, fmt("#{}", i + 1));
      if (converted.contains(i)) item = filled(parsed(syntax_, sql::to_duckdb(converted.at(i))), {{"_value", item}});
      item["alias"] = own.columns[i].name();
      outer["select_list"].push_back(std::move(item));
    }
    outer["from_table"]["subquery"]["node"] = std::move(branch);
    branch = std::move(outer);
  }

  Listing set_operation(Json& node) {
    const Listing left = query(node["left"]);
    const bool is_recursive = has(node, "cte_name");
    if (is_recursive) (definitions_[lower(text_at(node, "cte_name"))] = left).rename(node["aliases"]);
    const Listing right = query(node["right"]);
    const bool is_whole = left.is_whole && right.is_whole;
    const bool by_name = text_at(node, "setop_type").contains("NAME") || !is_whole;
    Listing columns{left.columns, is_whole};
    std::map<size_t, sql::Expr> ours;
    std::map<size_t, sql::Expr> theirs;
    for (size_t r = 0; r < right.columns.size(); ++r) {
      const Listed* match = by_name                   ? left.find(right.columns[r].name())
                            : r < left.columns.size() ? &left.columns[r]
                                                      : nullptr;
      if (match == nullptr) {
        columns.columns.push_back(right.columns[r]);
        continue;
      }
      const auto l = static_cast<size_t>(match - left.columns.data());
      const Values written{match->value.as_column("_value"), right.columns[r].value.as_column("_value")};
      Value& result = columns.columns[l].value = either(match->value, written[1]);
      const auto is_vague = [](const Value& value) {
        return value.type.empty() || value.kind == TimeKind::Unknown || value.type.is_nested();
      };
      if (!is_whole || result.kind != TimeKind::Unknown || std::ranges::any_of(written, is_vague)) continue;
      Values merged = written;
      times_.merge(merged);
      // The recursive branch has been read with the first one's kinds.
      if (is_recursive && merged[0].expr != written[0].expr) continue;
      if (merged[0].expr != written[0].expr) ours[l] = merged[0].expr;
      if (merged[1].expr != written[1].expr) theirs[r] = merged[1].expr;
      result = holding(match->name(), merged);
    }
    convert_branch(node["left"], left, ours);
    convert_branch(node["right"], right, theirs);
    levels_.push_back({columns});
    expressions_under(node["modifiers"]);
    levels_.pop_back();
    return columns;
  }

  void expressions_under(Json& node) {
    std::vector<Json*> found;
    find_under(node, [](const Json&) { return true; }, found);
    for (Json* each : found) expression(*each);
  }

  Value column(const Names& parts, const std::string& name) {
    const std::string table = parts.size() > 1 ? parts[parts.size() - 2] : "";
    for (const Level& level : std::views::reverse(levels_)) {
      const Listed* found = level.from.find(parts.back(), table);
      if (found == nullptr && table.empty()) found = level.aliases.find(parts.back());
      if (found != nullptr) return found->value.as_column(name);
      // A member of a struct.
      const Listed* whole = table.empty() ? nullptr : level.from.find(table);
      if (whole == nullptr) continue;
      const sql::Expr member = sql::call("struct_extract", {whole->value.expr, sql::text(parts.back())});
      return rewriter_.expression(member, {whole->value}).as_column(name);
    }
    return unknown(name);
  }

  Value leaf(Json& node, const std::string& name) {
    if (has(node, "column_names")) return column(node["column_names"].get<Names>(), name);
    if (has(node, "index") && !levels_.empty()) {
      const Listing& source = levels_.back().from;
      const size_t index = node["index"].get<size_t>() - 1;
      if (source.is_whole && index < source.columns.size()) return source.columns[index].value.as_column(name);
    }
    if (!has(node, "subquery")) return unknown(name);
    const Listing columns = query(node["subquery"]["node"]);
    const Value first =
        columns.is_whole && !columns.columns.empty() ? columns.columns[0].value.as_column(name) : unknown(name);
    if (!has(node, "child"))
      return text_at(node, "subquery_type") == "SCALAR" ? first : Value{sql::col(name), "BOOLEAN"};
    if (needs_conversion(expression(node["child"]), first)) throw Underivable();
    return {sql::col(name), "BOOLEAN"};
  }

  // Bound with a column in the place of each leaf and, if that needs conversions, printed and parsed again.
  Value bound(Json& node) {
    Json shell = node;
    std::vector<Json*> leaves;
    find_under(shell, is_leaf, leaves);
    std::vector<Json*> bare;
    if (!is_aggregate_call(shell))
      find_under(shell, [](const Json& part) { return is_leaf(part) || is_aggregate_call(part); }, bare);
    Scope scope;
    Values values;
    std::map<std::string, Json> originals;
    for (Json* each : leaves) {
      const Names parts = each->value("column_names", Names{});
      const Listed* summary =
          parts.size() == 1 && std::ranges::contains(bare, each) ? levels_.back().summaries.find(parts[0]) : nullptr;
      // A name of one part stays, since it may be a lambda's parameter.
      const std::string name = parts.size() == 1 && summary == nullptr ? parts[0] : fmt("_leaf.{}", values.size());
      values.push_back(summary != nullptr ? summary->value.as_column(name) : leaf(*each, name));
      scope.columns.push_back({.name = name, .value = values.back().expr});
      originals[name] = *each;
      replace(*each, column_node(name));
    }
    const sql::Expr written = Binder(tables_, {}).expression(shell, scope);
    const Value value = rewriter_.expression(written, values);
    has_instants_ |= value.is_instant();
    replace(node, filled(value.expr == written ? shell : parsed(syntax_, sql::to_duckdb(value.expr)), originals));
    return value.as_column("");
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
      throw time.at(origin_.of(node));
    }
  }

  engine::Syntax& syntax_;
  const Origin& origin_;
  const Shapes& tables_;
  CalendarRewriter rewriter_;
  Times times_;
  std::map<std::string, Listing> definitions_;  // of WITH queries
  std::vector<Level> levels_;                   // the innermost last
  bool has_instants_ = false;
};

}  // namespace

TimeKinds put_syntax_in_calendar(engine::Syntax& syntax, Json& statement, const Origin& origin, const Shapes& tables,
                                 const Zoning& zoning, const sql::Columns& columns) {
  SyntaxCalendar calendar(syntax, origin, tables, zoning);
  const Listing listed = calendar.query(statement["node"]);
  const bool by_position = listed.is_whole && listed.columns.size() == columns.size();
  Values result;
  for (const sql::Column& column : columns) {
    const Listed* found = by_position ? &listed.columns[result.size()] : listed.find(column.name);
    Value value = found != nullptr ? found->value.as_column(column.name) : calendar.unknown(column.name);
    if (value.type != column.type && !column.type.holds(sql::Family::Timestamp)) value = {value.expr};
    value.type = column.type;
    result.push_back(value);
  }
  return kinds_of(result);
}

}  // namespace granary::plan
