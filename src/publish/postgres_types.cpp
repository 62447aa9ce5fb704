#include "publish/postgres_types.hpp"

#include <map>
#include <optional>

namespace granary::publish {
namespace {

using sql::call;
using sql::text;

const std::map<std::string, std::string> simple_types{
    {"BOOLEAN", "boolean"},
    {"TINYINT", "smallint"},
    {"UTINYINT", "smallint"},
    {"SMALLINT", "smallint"},
    {"USMALLINT", "integer"},
    {"INTEGER", "integer"},
    {"UINTEGER", "bigint"},
    {"BIGINT", "bigint"},
    {"UBIGINT", "numeric(20,0)"},
    {"HUGEINT", "numeric(39,0)"},
    {"UHUGEINT", "numeric(39,0)"},
    {"BIGNUM", "numeric"},
    {"FLOAT", "real"},
    {"DOUBLE", "double precision"},
    {"BLOB", "bytea"},
    {"BIT", "bit varying"},
    {"UUID", "uuid"},
    {"JSON", "jsonb"},
    {"DATE", "date"},
    {"TIME", "time without time zone"},
    {"TIME_NS", "time without time zone"},
    {"TIME WITH TIME ZONE", "time with time zone"},
    {"TIMESTAMP", "timestamp without time zone"},
    {"TIMESTAMP_S", "timestamp without time zone"},
    {"TIMESTAMP_MS", "timestamp without time zone"},
    {"TIMESTAMP_NS", "timestamp without time zone"},
    {"TIMESTAMP WITH TIME ZONE", "timestamp with time zone"},
    {"INTERVAL", "interval"},
};

std::optional<std::string> element_of(const std::string& type) {
  return type.ends_with(']') ? std::optional(type.substr(0, type.rfind('['))) : std::nullopt;
}

bool has_parts(const std::string& type) {
  return type.ends_with(']') || type.starts_with("STRUCT(") || type.starts_with("MAP(") || type.starts_with("UNION(");
}

// PostgreSQL's arrays of arrays must be rectangular, so only a flat list is an array.
bool is_array(const std::string& type) {
  return element_of(type) && !has_parts(*element_of(type));
}

sql::Expr replaced(const sql::Expr& value, const std::string& from, const std::string& to) {
  return call("replace", {value, text(from), text(to)});
}

sql::Expr between(const std::string& before, const sql::Expr& value, const std::string& after) {
  return sql::infix(sql::infix(text(before), "||", value), "||", text(after));
}

sql::Expr array_text(const sql::Expr& list, const std::string& element_type) {
  const sql::Expr element = sql::make({.kind = sql::ExprKind::Variable, .name = "_element"});
  const sql::Expr escaped = replaced(replaced(postgres_text(element, element_type), "\\", "\\\\"), "\"", "\\\"");
  const sql::Expr spelled = sql::coalesce({between("\"", escaped, "\""), text("NULL")});
  const sql::Expr items =
      call("list_transform", {list, sql::make({.kind = sql::ExprKind::Lambda, .args = {element, spelled}})});
  return between("{", sql::coalesce({call("array_to_string", {items, text(",")}), text("")}), "}");
}

}  // namespace

std::string postgres_type(const std::string& type) {
  if (is_array(type)) return postgres_type(*element_of(type)) + "[]";
  if (has_parts(type)) return "jsonb";
  if (type.starts_with("DECIMAL(")) return "numeric" + type.substr(type.find('('));
  const auto found = simple_types.find(type);
  return found == simple_types.end() ? "text" : found->second;
}

sql::Expr postgres_text(const sql::Expr& value, const std::string& type) {
  if (has_parts(type)) {
    const sql::Expr whole =
        is_array(type) ? array_text(value, *element_of(type)) : postgres_text(call("to_json", {value}), "JSON");
    return sql::if_else(sql::is_null(value), sql::null("VARCHAR"), whole);
  }
  if (type == "BLOB") return between("\\x", call("hex", {value}), "");
  const sql::Expr spelled = sql::cast(value, "VARCHAR");
  // PostgreSQL can't store the character U+0000. In JSON, an escaped backslash is first put out of the way.
  if (type == "JSON") return replaced(replaced(spelled, "\\\\", "\\u005c"), "\\u0000", "\\ufffd");
  if (postgres_type(type) != "text") return spelled;
  return call("replace", {spelled, call("chr", {sql::integer(0)}), text("\uFFFD")});
}

}  // namespace granary::publish
