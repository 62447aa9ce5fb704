#pragma once

#include "plan/bind/parsed_query.hpp"

namespace granary::plan {

// Whether the query's text has this column of this table, bare or after one of the table's aliases. It is a guess, for
// a query that can't be bound yet.
bool mentions(const ParsedQuery& query, const sql::TableName& table, const std::string& column);

}  // namespace granary::plan
