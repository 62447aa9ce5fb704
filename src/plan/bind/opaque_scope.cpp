#include "plan/bind/opaque_scope.hpp"

#include <algorithm>

namespace granary::plan {
namespace {

bool is_blank(const Value& value) {
  return value.type.is(sql::Family::Null) || (value.type.empty() && value.kind == TimeKind::None);
}

// An entry of EXCLUDE or RENAME is a name, or a table and a name.
bool names_column(const Json& entry, const Listed& column) {
  if (entry.is_string()) return same_name(entry.get<std::string>(), column.name());
  const std::string table = text_at(entry, "table");
  return same_name(text_at(entry, "column"), column.name()) && (table.empty() || same_name(table, column.table));
}

Names spellings_of(const Json& entry) {
  Names texts;
  for (const Json& constant : entry["values"]) {
    const Json value = constant.value("value", Json());
    texts.push_back(value.is_string() ? value.get<std::string>() : value.dump());
  }
  return texts;
}

Names columns_named_in(Json tree) {
  Names names;
  for_each_object(tree, [&](const Json& node) {
    if (has(node, "column_names")) names.push_back(node["column_names"].back());
  });
  return names;
}

Listing without(const Listing& source, const Names& names) {
  Listing rest{.is_whole = source.is_whole};
  for (const Listed& column : source.columns) {
    if (!column.needs_table && !find_name(names, column.name())) rest.add(column.name(), column.value);
  }
  return rest;
}

// What the names of a pivot's new columns start with.
Names headings_of(const Json& pivot) {
  Names headings{""};
  for (const Json& axis : pivot["pivots"]) {
    Names longer;
    for (const std::string& start : headings) {
      for (const Json& entry : axis["entries"]) {
        const Names parts = text_at(entry, "alias").empty() ? spellings_of(entry) : Names{text_at(entry, "alias")};
        std::string& heading = longer.emplace_back(start);
        for (const std::string& part : parts) heading += (heading.empty() ? "" : "_") + part;
      }
    }
    headings = longer;
  }
  return headings;
}

}  // namespace

const Listed* Listing::find(const std::string& name, const std::string& table) const {
  const auto found = std::ranges::find_if(columns, [&](const Listed& column) {
    return same_name(column.name(), name) && (table.empty() ? !column.needs_table : same_name(column.table, table));
  });
  return found == columns.end() ? nullptr : &*found;
}

void Listing::rename(const Json& names) {
  if (!is_whole && !names.empty()) columns.clear();
  for (size_t i = 0; i < std::min(columns.size(), names.size()); ++i)
    columns[i].value = columns[i].value.as_column(names[i]);
}

void Listing::add_star(const Json& star, const Listing& from, const std::map<std::string, Value>& replaced) {
  const std::string table = text_at(star, "relation_name");
  const auto list = [&](const char* key) { return star.value(key, Json::array()); };
  const size_t before = columns.size();
  for (const Listed& column : from.columns) {
    if (table.empty() ? column.needs_table : !same_name(column.table, table)) continue;
    const auto names_it = [&](const Json& entry) { return names_column(entry, column); };
    if (std::ranges::any_of(list("exclude_list"), names_it) ||
        std::ranges::any_of(list("qualified_exclude_list"), names_it))
      continue;
    std::string name = column.name();
    for (const Json& entry : list("rename_list")) {
      if (names_it(entry["key"])) name = entry["value"];
    }
    const auto other = replaced.find(lower(column.name()));
    add(name, other == replaced.end() ? column.value : other->second);
  }
  is_whole = is_whole && from.is_whole && !has(star, "expr") && columns.size() > before;
}

Value either(const Value& a, const Value& b) {
  if (is_blank(a) || is_blank(b)) return (is_blank(a) ? b : a).as_column(a.expr->name);
  if (a.is_instant() != b.is_instant() || b.kind == TimeKind::Unknown) return {a.expr, "", TimeKind::Unknown};
  return (b.kind > a.kind || b.type.is(sql::Family::Date) ? b : a).as_column(a.expr->name);
}

Listing pivoted(const Json& pivot, const Listing& source, const Values& aggregates) {
  Listing result = without(source, concat(columns_named_in(pivot["aggregates"]), columns_named_in(pivot["pivots"])));
  if (!pivot["groups"].empty()) result = {};
  for (const Json& name : pivot["groups"]) {
    const Listed* column = source.find(name);
    result.add(name, column != nullptr ? column->value : Value{.kind = TimeKind::Unknown});
  }
  for (const std::string& heading : headings_of(pivot)) {
    if (aggregates.empty()) result.add(heading, {.type = "BIGINT"});
    for (size_t i = 0; i < aggregates.size(); ++i) {
      const std::string alias = text_at(pivot["aggregates"][i], "alias");
      result.add(alias.empty() && aggregates.size() == 1 ? heading : fmt("{}_{}", heading, alias), aggregates[i]);
    }
  }
  return result;
}

Listing unpivoted(const Json& pivot, const Listing& source) {
  const Json& axis = pivot["pivots"][0];
  Values values(pivot["unpivot_names"].size(), Value{sql::col(""), "\"NULL\""});
  Names taken;
  bool is_whole = true;
  for (const Json& entry : axis["entries"]) {
    Listing read;
    for (const std::string& name : spellings_of(entry)) {
      const Listed* column = source.find(name);
      read.add(name, column != nullptr ? column->value : Value{.kind = TimeKind::Unknown});
    }
    const bool is_star = has(entry, "star_expr");
    if (is_star) read.add_star(entry["star_expr"], source, {});
    const bool is_told = !is_star || (read.is_whole && text_at(entry["star_expr"], "class") == "STAR");
    is_whole = is_whole && is_told;
    for (size_t i = 0; i < read.columns.size(); ++i) {
      Value& value = values[i % values.size()];
      if (is_told) taken.push_back(read.columns[i].name());
      if (is_told || read.columns[i].value.holds_times()) value = either(value, read.columns[i].value);
    }
  }
  Listing result = without(source, taken);
  result.is_whole = result.is_whole && is_whole;
  for (const Json& name : axis["unpivot_names"]) result.add(name, {.type = "VARCHAR"});
  for (size_t i = 0; i < values.size(); ++i) {
    if (!is_whole) values[i].type = {};
    result.add(pivot["unpivot_names"][i], values[i]);
  }
  return result;
}

}  // namespace granary::plan
