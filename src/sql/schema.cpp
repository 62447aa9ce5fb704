#include "sql/schema.hpp"

#include <algorithm>

namespace granary::sql {

Names names_of(const Columns& columns) {
  Names names;
  for (const Column& column : columns) names.push_back(column.name);
  return names;
}

const Column* find_column(const Columns& columns, std::string_view name) {
  const auto found = std::ranges::find_if(columns, [&](const Column& column) { return same_name(column.name, name); });
  return found == columns.end() ? nullptr : &*found;
}

}  // namespace granary::sql
