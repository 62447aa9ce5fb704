#pragma once

#include "sql/expr.hpp"

// Small expressions over text, which the conversions share.
namespace granary::history {

inline sql::Expr only_if(const sql::Expr& condition, const sql::Expr& value) {
  return sql::if_else(condition, value, sql::null());
}

inline sql::Expr matches(const sql::Expr& text, const std::string& pattern) {
  return sql::call("regexp_full_match", {text, sql::text(pattern)});
}

inline sql::Expr has_match(const sql::Expr& text, const std::string& pattern) {
  return sql::call("regexp_matches", {text, sql::text(pattern)});
}

inline sql::Expr replaced(const sql::Expr& text, const std::string& pattern, const std::string& replacement) {
  return sql::call("regexp_replace", {text, sql::text(pattern), sql::text(replacement), sql::text("g")});
}

inline sql::Expr trimmed(const sql::Expr& text) {
  return sql::call("trim", {text, sql::text(" \t\r\n")});
}

}  // namespace granary::history
