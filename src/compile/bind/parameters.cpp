#include "compile/rewrite/parameters.hpp"

#include "compile/bind/syntax_tree.hpp"

namespace granary::compile {
namespace {

bool is_parameter(const Json& node) {
  return text_at(node, "class") == "PARAMETER";
}

Json marker(const Json& parameter, const std::string& type) {
  return constant_node("$" + lower(text_at(parameter, "identifier")), type);
}

// It asks which day, month or year a time is in, which for a period's bound the project's calendar says.
bool reads_calendar(Json& node) {
  static const Names functions{"year",      "quarter", "month",    "monthname", "week",      "weekofyear",
                               "yearweek",  "isoyear", "day",      "dayname",   "dayofweek", "dayofmonth",
                               "dayofyear", "isodow",  "last_day", "strftime",  "date_part", "datepart"};
  return contains(functions, lower(text_at(node, "function_name"))) && !has_class(node, {"COLUMN_REF", "SUBQUERY"});
}

void mark(Json& tree, bool as_dates) {
  for_each_object(tree, [&](Json& node) {
    if (text_at(node, "class") == "CAST" && is_parameter(node["child"]) && node["cast_type"]["id"] == "DATE") {
      replace(node, marker(node["child"], "DATE"));
    } else if (!as_dates && reads_calendar(node)) {
      mark(node, true);
    } else if (is_parameter(node)) {
      replace(node, as_dates ? cast_node(marker(node, "DATE"), "TIMESTAMP") : marker(node, "TIMESTAMP"));
    }
  });
}

Json is_date(const Json& value) {
  // The engine makes a TIMESTAMP of a truncated DATE.
  if (contains({"date_trunc", "datetrunc"}, lower(text_at(value, "function_name"))) && value["children"].size() == 2) {
    return is_date(value["children"][1]);
  }
  const Json type = {{"class", "FUNCTION"},
                     {"type", "FUNCTION"},
                     {"function_name", "typeof"},
                     {"children", Json::array({value})},
                     {"order_bys", {{"type", "ORDER_MODIFIER"}, {"orders", Json::array()}}}};
  return {{"class", "COMPARISON"}, {"type", "COMPARE_EQUAL"}, {"left", type}, {"right", text_node("DATE")}};
}

// Types aren't known yet, so the engine is left to choose.
void suit(Json& bound, Json& compared) {
  if (!has_class(bound, {"PARAMETER"}) || has_class(bound, {"COLUMN_REF", "SUBQUERY"})) return;
  if (has_class(compared, {"PARAMETER"})) return;
  Json for_dates = bound;
  mark(for_dates, true);
  mark(bound, false);
  const Json check = {{"when_expr", is_date(compared)}, {"then_expr", for_dates}};
  bound = Json{{"class", "CASE"}, {"type", "CASE_EXPR"}, {"case_checks", Json::array({check})}, {"else_expr", bound}};
}

}  // namespace

void mark_parameters(Json& tree) {
  for_each_object(tree, [](Json& node) {
    if (text_at(node, "class") == "COMPARISON") {
      suit(node["left"], node["right"]);
      suit(node["right"], node["left"]);
    } else if (contains({"date_diff", "datediff"}, lower(text_at(node, "function_name"))) &&
               node["children"].size() == 3) {
      suit(node["children"][1], node["children"][2]);
      suit(node["children"][2], node["children"][1]);
    } else if (text_at(node, "class") == "BETWEEN") {
      for (const char* bound : {"lower", "upper"}) {
        suit(node[bound], node["input"]);
        suit(node["input"], node[bound]);
      }
    }
  });
  mark(tree, false);
}

std::string without_parameters(std::string text) {
  const std::string_view empty_call = "epoch_ms()";
  for (const std::string& name : {period_start, period_end}) {
    const std::string value = fmt("epoch_ms({})", std::string(name.size() - empty_call.size(), '0'));
    for (size_t at = 0; (at = lower(text).find(name, at)) != std::string::npos;) text.replace(at, name.size(), value);
  }
  return text;
}

}  // namespace granary::compile
