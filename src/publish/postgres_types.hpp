#pragma once

#include "sql/expr.hpp"

namespace granary::publish {

// The type that holds the values of one of the warehouse's, spelled as PostgreSQL's format_type() spells it.
std::string postgres_type(const std::string& type);

// A value as the text that PostgreSQL reads for that type.
sql::Expr postgres_text(const sql::Expr& value, const std::string& type);

}  // namespace granary::publish
