#include "plan/bind/expression.hpp"

#include "base/names.hpp"
#include "plan/bind/binder.hpp"
#include "plan/bind/functions.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

constexpr std::string_view prefix = "SELECT (";

Json parse_expression(engine::Syntax& syntax, const Origin& origin) {
  const std::string select = fmt("{}{}\n)", prefix, origin.text.value);
  return read_statement(syntax.parse({select}).at(0), origin);
}

// The expression of a statement from parse_expression(), if it can be worked out from one row.
Json row_expression(const Json& statement, const Origin& origin) {
  ParsedQuery found;
  inspect(statement, origin, found);
  if (found.clock != ClockUse::None) {
    throw invalid(found.clock_where, "the clock can't be read here: the same row would be judged anew at every run",
                  "compare with a column or a fixed date");
  }
  const Json& select = statement["node"];
  if (!has(select, "select_list") || select["select_list"].size() != 1 || select["from_table"]["type"] != "EMPTY") {
    throw invalid(origin.text.at(0), "this must be one expression");
  }
  Json expression = select["select_list"][0];
  for_each_object(expression, [&](const Json& node) {
    const std::string kind = text_at(node, "class");
    if (kind == "SUBQUERY" || kind == "WINDOW" || is_aggregate(lower(text_at(node, "function_name")))) {
      throw invalid(origin.of(node), "this expression sees one row, so it takes no subquery, aggregate or window",
                    "compute the value in a model's SELECT, and check it there");
    }
  });
  return expression;
}

// An apostrophe within a word, as in "date d'achat", opens none.
bool has_quoted_text(std::string_view text) {
  constexpr std::string_view between_words = " (),'";
  for (size_t at = text.find('\''); at != std::string_view::npos; at = text.find('\'', at + 1)) {
    if (at == 0 || at + 1 == text.size() || between_words.contains(text[at - 1]) ||
        between_words.contains(text[at + 1]))
      return true;
  }
  return false;
}

sql::Expr bind_in(const Scope& scope, const Json& tree, const Origin& origin, const Names& columns) {
  const Shapes no_tables;
  try {
    return Binder(no_tables, {}).expression(tree, scope);
  } catch (const UnknownColumn& unknown) {
    throw invalid(origin.of(*unknown.node), fmt("there is no column '{}'", unknown.name),
                  suggestion(unknown.name, columns));
  } catch (const Unsupported& construct) {
    throw invalid(origin.text.at(0), fmt("{} can't be used here", construct.what()));
  }
}

}  // namespace

sql::Expr bind_expression(engine::Syntax& syntax, const Text& expression, const Names& columns) {
  if (const auto column = find_name(columns, trim(expression.value))) return sql::col(*column);
  const Origin origin{expression, prefix.size()};
  const Json tree = row_expression(parse_expression(syntax, origin), origin);
  Scope scope;
  for (const std::string& name : columns) scope.columns.push_back({.name = name, .value = sql::col(name)});
  return bind_in(scope, tree, origin, columns);
}

sql::Expr bind_paths(engine::Syntax& syntax, const Text& expression, const Clock& clock,
                     const std::function<std::string(const Names&)>& column_for) {
  const Origin origin{expression, prefix.size()};
  Json statement = parse_expression(syntax, origin);
  substitute_clock(statement, clock);
  Json tree = row_expression(statement, origin);
  Scope scope;
  Names columns;
  for_each_object(tree, [&](Json& node) {
    if (!has(node, "column_names")) return;
    const Names path = node["column_names"].get<Names>();
    columns.push_back(column_for(path));
    // A name of one part stays, since it may be a lambda's parameter.
    const std::string name = path.size() == 1 ? path.front() : columns.back();
    node["column_names"] = Names{name};
    scope.columns.push_back({.name = name, .value = sql::col(columns.back())});
  });
  return bind_in(scope, tree, origin, columns);
}

Names names_in_expression(engine::Syntax& syntax, const Text& expression) {
  const std::string whole(trim(expression.value));
  const bool could_be_name = whole.find_first_of("=<>\"") == std::string::npos && !has_quoted_text(whole);
  if (could_be_name && whole.find_first_of(" ().:+-*/|") == std::string::npos && !whole.contains("current_")) {
    return same_name(whole, "true") || same_name(whole, "false") ? Names{} : Names{whole};
  }
  const Origin origin{expression, prefix.size()};
  Json statement;
  try {
    statement = parse_expression(syntax, origin);
  } catch (const Error&) {
    if (could_be_name) return {whole};
    throw;
  }
  Json tree = row_expression(statement, origin);
  Names names;
  for_each_object(tree, [&](const Json& node) {
    if (has(node, "column_names")) names = united(names, {node["column_names"][0].get<std::string>()});
  });
  return names;
}

}  // namespace granary::plan
