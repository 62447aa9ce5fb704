#pragma once

#include "base/error.hpp"
#include "engine/syntax.hpp"
#include "plan/calendar/time_kind.hpp"
#include "sql/expr.hpp"

// A project has one calendar. Instants are stored in UTC, and wherever users' SQL takes a day or an hour from one, or
// sets one beside a date, the conversion to the project's zone is written out. In UTC nothing is.
namespace granary::plan {

struct Zoning {
  std::string zone = "UTC";
  std::map<sql::TableName, TimeKinds> tables;

  bool is_utc() const { return zone == "UTC"; }
};

// For an expression over one row. Throws an Error of kind Invalid if what a time stands for can't be derived.
sql::Expr in_calendar(engine::Syntax& syntax, const std::string& zone, const Text& written, const sql::Expr& value,
                      const sql::Columns& columns, const TimeKinds& kinds = {});

}  // namespace granary::plan
