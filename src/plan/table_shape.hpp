#pragma once

#include <map>

#include "plan/calendar/time_kind.hpp"
#include "sql/schema.hpp"

namespace granary::plan {

// What is known of a table that a model reads.
struct TableShape {
  sql::Columns columns;
  Names unique;   // no two rows agree on these; or none
  Names untyped;  // columns that have had no value yet, whose types are stand-ins
  TimeKinds time_kinds;
};

using TableShapes = std::map<sql::TableName, TableShape>;

}  // namespace granary::plan
