#pragma once

#include "sql/trino/oracle.hpp"

// Expressions in Trino's SQL, such that they give what they give in DuckDB. Use print.hpp; this is shared by the files
// that implement it.
namespace granary::sql::trino {

struct Typed {
  std::string sql;  // whose type in Trino is spelling_of(type), and which needs no parentheses
  Type type = untyped;
  Expr constant;        // what it was, if it reads no column. DuckDB converts those, and adapts literals.
  Oracle::Value value;  // a constant's portable text
};

using Typeds = std::vector<Typed>;

// How each column is spelled where an expression stands.
using Spellings = std::vector<std::pair<std::string, Typed>>;

// A function or an operator with its arguments translated.
struct Application {
  const ExprNode& node;
  Typeds args;
  Type result = untyped;

  // The value of an argument that has to be a constant.
  const std::string& constant(size_t index) const;

  Untranslatable refusal(const std::string& detail = {}) const;
};

class Translator {
 public:
  explicit Translator(Oracle& oracle) : oracle_(oracle) {}

  // It has no subquery and no unnest.
  Typed translate(const Expr& expr, const Spellings& scope);
  std::string condition(const Expr& expr, const Spellings& scope);
  std::string ordering(const std::vector<SortKey>& keys, const Spellings& scope);

  // casts.cpp
  Typed converted(const Typed& value, const Type& to);
  std::string as(const Typed& value, const Type& type) { return converted(value, supported(type)).sql; }
  std::string as_json(const Typed& value);

  // operators.cpp
  // Both in the type that they are compared in.
  std::pair<Typed, Typed> comparable(const Typed& left, const Typed& right);
  std::string compared(const Typed& left, const std::string& op, const Typed& right);
  // A value that is never NULL or NaN, and the same for any two that aren't distinct: joins hash only by `=`.
  std::string hash_key(const Typed& value);

  // The pattern with the arguments in the places of #0, #1 and so on. A long one is worked out only once.
  std::string fill(std::string_view pattern, Names args);
  std::string fresh(std::string_view stem) { return fmt("{}{}", stem, ++names_given_); }

  Oracle& oracle() { return oracle_; }

 private:
  std::optional<Typed> folded(const Expr& constant);
  Type result_of(const ExprNode& node, const Typeds& args);
  Type common_type(const Typeds& values);
  Typed with_lambda(const ExprNode& node, const Spellings& scope);
  std::string applied(const Application& call, const Spellings& scope);
  std::string choice(const Application& call);
  std::string membership(const Application& call);

  // casts.cpp
  std::string conversion(const Typed& value, const Type& to);
  std::string text_of(const Typed& value);
  std::string from_text(const std::string& text, const Type& to);

  // operators.cpp
  std::string infix_of(const Application& call);
  std::string prefix_of(const Application& call);
  std::string arithmetic(const Application& call);

  // functions.cpp
  std::string function(const Application& call);

  // aggregates.cpp
  std::string aggregated(const Application& call, const Spellings& scope);

  Oracle& oracle_;
  int names_given_ = 0;
};

// Of the type that stands for `type`, from a portable text.
Typed literal_of(const Oracle::Value& value, const Type& type);

std::string cast_to(const std::string& sql, const Type& type);

}  // namespace granary::sql::trino
