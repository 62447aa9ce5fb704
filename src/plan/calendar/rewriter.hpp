#pragma once

#include "base/names.hpp"
#include "plan/calendar/calendar.hpp"
#include "plan/calendar/times.hpp"
#include "sql/rel.hpp"

namespace granary::plan {

// A stored column, as a Value whose expression names it.
Value stored_value(const sql::Column& column, const TimeKinds& kinds);

// What a table with these columns must remember of them.
TimeKinds kinds_of(const Values& columns);

// Follows what each time stands for through a tree, and writes the conversions out. What needs none stays the very same
// node. Throws Underivable.
class CalendarRewriter {
 public:
  struct Rows {
    sql::Rel rel;
    Values columns;
  };

  CalendarRewriter(engine::Syntax& syntax, const Zoning& zoning)
      : syntax_(syntax), zoning_(zoning), times_(zoning.zone) {}

  // Each value of a scope is a column. The first of a name wins.
  Value expression(const sql::Expr& expr, const Values& scope);
  Rows relation(const sql::Rel& rel, const Values& outer);

  Value stored(const sql::TableName& table, const sql::Column& column) const;

 private:
  // expressions.cpp
  static Value column(const sql::Expr& expr, const Values& scope);
  Value cast(const sql::Expr& expr, const Value& operand);
  Value subquery(const sql::Expr& expr, Values args, const Values& scope);
  Value in_named_zone(const sql::Expr& expr, const Values& scope);
  Value time_to_zone(const sql::Expr& expr, const Values& scope);
  Value between_epochs(const sql::Expr& expr, const Values& scope);
  Values arguments(const sql::ExprNode& node, const Values& scope);
  Value applied(const sql::Expr& expr, const Values& args);
  sql::Type type_of(const sql::ExprNode& node, const Values& args);

  // functions.cpp
  Value function(const sql::Expr& expr, Values args);
  Value arithmetic(const sql::Expr& expr, Values args);
  Value difference(const sql::Expr& expr, Values args);

  // relations.cpp
  Rows united(const sql::Rel& rel, const Values& outer);
  Rows listed(const sql::Rel& rel, const Values& outer);

  engine::Syntax& syntax_;
  const Zoning& zoning_;
  Times times_;
  std::map<std::string, sql::Type> types_;
};

}  // namespace granary::plan
