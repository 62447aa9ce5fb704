#pragma once

#include "plan/layout.hpp"
#include "sql/expr.hpp"

// Reading a row's column as a time. A TIMESTAMP is an instant, and a DATE a day in the project's time zone. A value
// that is neither is read as text, and if that fails the error names the row and the `purpose` of the column.
namespace granary::plan {

sql::Expr date_in(const Layout& layout, const std::string& column, const std::string& purpose);
sql::Expr time_of_day_in(const Layout& layout, const std::string& column, const std::string& purpose);

// When the row happened, by its time column.
sql::Expr row_time(const Layout& layout, const std::string& column);

// Plain tests of the stored column, for the zone maps, that pass at least the rows whose row_time() is so. Null if
// the column's type allows none.
sql::Expr may_be_from(const Layout& layout, const std::string& column, Instant instant);
sql::Expr may_be_before(const Layout& layout, const std::string& column, Instant instant);

}  // namespace granary::plan
