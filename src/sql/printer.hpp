#pragma once

#include "sql/rel.hpp"

namespace granary::sql {

// Prints one statement for DuckDB. Use print.hpp; this is shared by the files that implement it.
class Printer {
 public:
  // How each column is spelled where an expression stands.
  using Spellings = std::vector<std::pair<std::string, std::string>>;

  struct Scope {
    const Spellings* columns = nullptr;
    const Scope* outer = nullptr;
    std::string otherwise;  // goes before a column that no scope has
  };

  // A SELECT under construction. Operators merge into it while that keeps its meaning, so that the text stays flat.
  struct Block {
    enum class Stage : uint8_t { Plain, Computed, Closed };
    Spellings select;
    std::string from;
    Names where;
    std::string tail;  // GROUP BY, ORDER BY, LIMIT
    Stage stage = Stage::Plain;
    bool joined = false;
  };

  std::string expression(const Expr& expr, const Scope& scope);
  std::string query(const Rel& rel, const Scope& outer);

  // As one item of a FROM clause.
  Block table_reference(const Rel& rel, const Scope& outer);

 private:
  std::string list(const Exprs& exprs, const Scope& scope, std::string_view separator = ", ");
  std::string ordering(const std::vector<SortKey>& keys, const Scope& scope);
  std::string function(const ExprNode& node, const Scope& scope);
  std::string window(const ExprNode& node, const Scope& scope);

  Block block(const Rel& rel, const Scope& outer);
  Block by_kind(const Rel& rel, const Scope& outer);
  Block plain(const Rel& rel, const Scope& outer);
  Block derived(const std::string& select, const Names& columns);
  Block named_columns(const std::string& source, const Names& columns);
  Block values(const RelNode& node, const Scope& outer);
  Block project(const RelNode& node, const Scope& outer);
  Block join(const RelNode& node, const Scope& outer);
  Block summarise(const RelNode& node, const Scope& outer);
  Block limit(const RelNode& node, const Scope& outer);
  Block opaque(const RelNode& node, const Scope& outer);
  std::string next_alias();

  int aliases_ = 0;
  int joins_above_ = 0;  // and subqueries, which the engine makes joins of
};

// On lines of its own between parentheses.
std::string nested(std::string_view select);

}  // namespace granary::sql
