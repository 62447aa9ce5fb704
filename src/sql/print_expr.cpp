#include <algorithm>

#include "sql/print.hpp"
#include "sql/printer.hpp"

namespace granary::sql {
namespace {

std::string spell(const std::string& column, const Printer::Scope& innermost) {
  for (const Printer::Scope* scope = &innermost;; scope = scope->outer) {
    if (scope->columns != nullptr) {
      const auto found = std::ranges::find(*scope->columns, column, &Printer::Spellings::value_type::first);
      if (found != scope->columns->end()) return found->second;
    }
    if (scope->outer == nullptr) return scope->otherwise + quote_name(column);
  }
}

bool is_whole_number(std::string_view value) {
  if (value.starts_with('-')) value.remove_prefix(1);
  return !value.empty() && value.find_first_not_of("0123456789") == std::string_view::npos;
}

std::string literal_text(const ExprNode& node) {
  if (node.type.empty()) return quote_text(node.name);
  if (node.type == "BOOLEAN" && (node.name == "true" || node.name == "false")) return node.name;
  // Bare, so that it takes the type of what it is compared with.
  if (node.type == "INTEGER" && is_whole_number(node.name))
    return node.name[0] == '-' ? "(" + node.name + ")" : node.name;
  return fmt("CAST({} AS {})", quote_text(node.name), node.type);
}

std::string function_name(const std::string& name) {
  const bool has_own_syntax = name == "position" || name == "overlay" || name == "extract";
  const bool plain = name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string::npos;
  return plain && !has_own_syntax ? name : quote_name(name);
}

}  // namespace

std::string quote_name(std::string_view name) {
  return enclosed(name, '"');
}

std::string quote_text(std::string_view value) {
  // A statement is a C string, so it can't hold a zero byte.
  const size_t zero = value.find('\0');
  if (zero == std::string_view::npos) return enclosed(value, '\'');
  Names parts;
  for (size_t start = 0; start <= value.size();) {
    const size_t end = std::min(value.find('\0', start), value.size());
    parts.push_back(enclosed(value.substr(start, end - start), '\''));
    start = end + 1;
  }
  return fmt("concat_ws(chr(0), {})", join(parts));
}

std::string to_duckdb(const Expr& expr) {
  return Printer().expression(expr, {});
}

std::string Printer::list(const Exprs& exprs, const Scope& scope, std::string_view separator) {
  Names parts;
  for (const Expr& expr : exprs) parts.push_back(expr ? expression(expr, scope) : "");
  return granary::join(parts, separator);
}

std::string Printer::ordering(const std::vector<SortKey>& keys, const Scope& scope) {
  Names parts;
  for (const SortKey& key : keys) {
    if (key.value->kind == ExprKind::Literal) continue;  // it orders nothing, and a number would be taken as a position
    parts.push_back(expression(key.value, scope) + (key.descending ? " DESC" : "") +
                    (key.nulls_first ? " NULLS FIRST" : ""));
  }
  return parts.empty() ? "" : " ORDER BY " + granary::join(parts);
}

std::string Printer::function(const ExprNode& node, const Scope& scope) {
  const std::string args = node.name == "count" && node.args.empty() ? "*" : list(node.args, scope);
  // DuckDB 1.5.1's TRY mixes up NULLs when only some rows reach it, as in a CASE. In a lambda, all rows do.
  if (node.name == "try") return fmt("list_transform([true], lambda _tried: try({}))[1]", args);
  std::string text = fmt("{}({}{}{}{})", function_name(node.name), node.distinct ? "DISTINCT " : "", args,
                         ordering(node.argument_order, scope), node.ignore_nulls ? " IGNORE NULLS" : "");
  if (node.filter) text += fmt(" FILTER (WHERE {})", expression(node.filter, scope));
  return text;
}

std::string Printer::window(const ExprNode& node, const Scope& scope) {
  std::string over = node.partition.empty() ? "" : "PARTITION BY " + list(node.partition, scope);
  over += ordering(node.order, scope);
  const Frame& frame = node.frame;
  if (!frame.unit.empty()) {
    const auto bound = [&](const Expr& offset, const std::string& kind) {
      return offset ? expression(offset, scope) + " " + kind : kind;
    };
    over += fmt(" {} BETWEEN {} AND {}", frame.unit, bound(frame.start_offset, frame.start),
                bound(frame.end_offset, frame.end));
    if (!frame.exclude.empty()) over += " EXCLUDE " + frame.exclude;
  }
  return fmt("{} OVER ({})", function(node, scope), trim(over));
}

std::string Printer::expression(const Expr& expr, const Scope& scope) {
  const ExprNode& node = *expr;
  const auto arg = [&](size_t index) { return expression(node.args.at(index), scope); };
  const auto rest = [&] { return Exprs(node.args.begin() + 1, node.args.end()); };
  const auto subquery = [&] { return nested(query(Rel(node.subquery), scope)); };
  switch (node.kind) {
    case ExprKind::Column:
      return spell(node.name, scope);
    case ExprKind::Literal:
      return literal_text(node);
    case ExprKind::Null:
      return "NULL";
    case ExprKind::Call:
    case ExprKind::Aggregate:
      return function(node, scope);
    case ExprKind::Window:
      return window(node, scope);
    case ExprKind::Infix:
      return "(" + list(node.args, scope, " " + node.name + " ") + ")";
    case ExprKind::Prefix:
      return fmt("({} {})", node.name, arg(0));
    case ExprKind::Postfix:
      return fmt("({} {})", arg(0), node.name);
    case ExprKind::Cast:
      return fmt("CAST({} AS {})", arg(0), node.type);
    case ExprKind::TryCast:
      return fmt("TRY_CAST({} AS {})", arg(0), node.type);
    case ExprKind::Collate:
      return fmt("({} COLLATE {})", arg(0), quote_name(node.name));
    case ExprKind::Case: {
      std::string text = "CASE";
      for (size_t i = 0; i + 1 < node.args.size(); i += 2) text += fmt(" WHEN {} THEN {}", arg(i), arg(i + 1));
      if (node.args.size() % 2 == 1) text += " ELSE " + arg(node.args.size() - 1);
      return text + " END";
    }
    case ExprKind::InList:
      return fmt("({} IN ({}))", arg(0), list(rest(), scope));
    case ExprKind::Slice:
      return fmt("({})[{}]", arg(0), list(rest(), scope, ":"));
    case ExprKind::Named:
      return fmt("{} := {}", quote_name(node.name), arg(0));
    case ExprKind::Lambda:
      return fmt("lambda {}: {}", list(Exprs(node.args.begin(), node.args.end() - 1), scope),
                 arg(node.args.size() - 1));
    case ExprKind::Variable:
      return quote_name(node.name);
    case ExprKind::Exists:
      return "EXISTS " + subquery();
    case ExprKind::Any:
      return fmt("(({}) {} {})", list(node.args, scope), node.name == "=" ? "IN" : node.name + " ANY", subquery());
    case ExprKind::Scalar:
      return subquery();
  }
  return {};
}

}  // namespace granary::sql
