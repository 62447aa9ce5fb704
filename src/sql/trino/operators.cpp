#include "sql/trino/times.hpp"

namespace granary::sql::trino {
namespace {

using enum Family;

// In DuckDB a NaN equals itself, and is greater than any other number.
std::string_view float_comparison(const std::string& op) {
  if (op == "=") return "(#0 = #1 OR (is_nan(#0) AND is_nan(#1)))";
  if (op == "<>") return "(#0 <> #1 AND NOT (is_nan(#0) AND is_nan(#1)))";
  if (op == "<") return "(#0 < #1 OR (NOT is_nan(#0) AND is_nan(#1)))";
  if (op == ">") return "(#0 > #1 OR (is_nan(#0) AND NOT is_nan(#1)))";
  return op == "<=" ? "(#0 <= #1 OR (#0 IS NOT NULL AND is_nan(#1)))" : "(#0 >= #1 OR (is_nan(#0) AND #1 IS NOT NULL))";
}

}  // namespace

std::pair<Typed, Typed> Translator::comparable(const Typed& left, const Typed& right) {
  // Beside anything else, it is the text that is converted.
  const auto yields = [](const Typed& one, const Typed& other) { return one.type.is(Text) && !other.type.is(Null); };
  const Type type = yields(left, right) ? right.type : yields(right, left) ? left.type : common_type({left, right});
  std::pair sides{converted(left, type), converted(right, type)};
  if (!type.is(Interval)) return sides;
  const Type length = Type("BIGINT");
  return {{interval_length(*this, sides.first), length}, {interval_length(*this, sides.second), length}};
}

std::string Translator::compared(const Typed& left, const std::string& op, const Typed& right) {
  const auto [a, b] = comparable(left, right);
  const bool is_null_safe = op.ends_with("DISTINCT FROM");
  // A join on Trino's own hands keys to its scans that leave out the NULLs, if it has no others.
  if (is_null_safe && !a.constant && !b.constant) {
    const Names sides = is_composite(a.type) ? Names{as_json(a), as_json(b)} : Names{a.sql, b.sql};
    return fill(fmt("({}coalesce({}, #0 IS NULL AND #1 IS NULL))", op.contains("NOT") ? "" : "NOT ",
                    a.type.is(Float) ? float_comparison("=") : "#0 = #1"),
                sides);
  }
  if (a.type.is(Float) && !is_null_safe) return fill(float_comparison(op), {a.sql, b.sql});
  if (!is_composite(a.type)) return fmt("({} {} {})", a.sql, op, b.sql);
  if (!is_null_safe && op != "=" && op != "<>")
    throw Untranslatable(fmt("the operator {} on {}", op, a.type.name()), op);
  // The NULLs inside are equal to each other, and Trino fails on them where it works out a range of values.
  return fmt("({} {} {})", as_json(a), op, as_json(b));
}

std::string Translator::hash_key(const Typed& value) {
  const Type& type = value.type;
  if (is_composite(type)) return fmt("coalesce({}, '')", as_json(value));
  const char* filler = type.is_moment()   ? "1970-01-01"
                       : type.is(Time)    ? "00:00:00"
                       : type.is(Boolean) ? "false"
                       : type.is(Blob)    ? ""
                                          : "0";
  const std::string instead = literal_of(filler, type).sql;
  return fill(type.is(Float) ? "IF(NOT is_nan(#0), #0, #1)" : "coalesce(#0, #1)", {value.sql, instead});
}

std::string Translator::arithmetic(const Application& call) {
  const std::string& op = call.node.name;
  const Type& type = call.result;
  // Each factor of a DECIMAL keeps its own scale.
  const auto operand = [&](const Typed& value) {
    return op == "*" && type.is(Decimal) && value.type.is_exact() ? value.sql : converted(value, type).sql;
  };
  const Names operands{operand(call.args[0]), operand(call.args[1])};
  std::string_view pattern = "#0 / #1";
  const std::string plain = fmt("#0 {} #1", op);
  if (op == "+" || op == "-" || op == "*" || (op == "%" && type.is(Float))) pattern = plain;
  if (op == "%" && !type.is(Float)) pattern = "#0 % nullif(#1, 0)";
  if (op == "//")
    pattern =
        spelling_of(type).starts_with("decimal") ? "(#0 - #0 % nullif(#1, 0)) / nullif(#1, 0)" : "#0 / nullif(#1, 0)";
  const std::string sql = fill(pattern, operands);
  return spelling_of(type).starts_with("decimal") ? cast_to(sql, type) : "(" + sql + ")";
}

std::string Translator::infix_of(const Application& call) {
  const std::string& op = call.node.name;
  if (op == "AND" || op == "OR") {
    Names parts;
    for (const Typed& arg : call.args) parts.push_back(as(arg, "BOOLEAN"));
    return "(" + join(parts, " " + op + " ") + ")";
  }
  if (contains({"=", "<>", "<", "<=", ">", ">="}, op) || op.ends_with("DISTINCT FROM"))
    return compared(call.args[0], op, call.args[1]);
  if (!contains({"+", "-", "*", "/", "//", "%"}, op)) return function(call);
  if (std::ranges::any_of(call.args, [](const Typed& arg) { return arg.type.is(Null); }))
    return cast_to("NULL", call.result);
  const bool is_of_times =
      std::ranges::any_of(call.args, [](const Typed& arg) { return !arg.type.is_number() && !arg.type.is(Text); });
  return is_of_times ? time_arithmetic(*this, call) : arithmetic(call);
}

std::string Translator::prefix_of(const Application& call) {
  const std::string& op = call.node.name;
  if (op == "NOT") return fmt("(NOT {})", as(call.args[0], "BOOLEAN"));
  if (op == "-" && call.result.is(Interval)) return fill(interval_of("-#0[1]", "-#0[2]", "-#0[3]"), {call.args[0].sql});
  if (op != "-" && op != "+") return function(call);
  return fmt("({} {})", op, converted(call.args[0], call.result).sql);
}

}  // namespace granary::sql::trino
