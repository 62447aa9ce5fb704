#pragma once

#include "plan/bind/syntax_tree.hpp"
#include "plan/calendar/times.hpp"

// The columns that each part of an unanalysed query gives, as far as its text says.
namespace granary::plan {

struct Listed {
  std::string table;
  Value value;               // a column of its name
  bool needs_table = false;  // USING has merged it with another

  const std::string& name() const { return value.expr->name; }
};

struct Listing {
  std::vector<Listed> columns;
  bool is_whole = true;  // or else their number and their order aren't known

  // Null if there is none. With no `table`, the one that goes by the bare name.
  const Listed* find(const std::string& name, const std::string& table = {}) const;

  void add(const std::string& name, const Value& value) { columns.push_back({"", value.as_column(name)}); }
  void rename(const Json& names);
  void add_star(const Json& star, const Listing& from, const std::map<std::string, Value>& replaced);
};

// For a column that holds the values of both, unconverted.
Value either(const Value& a, const Value& b);

Listing pivoted(const Json& pivot, const Listing& source, const Values& aggregates);
Listing unpivoted(const Json& pivot, const Listing& source);

}  // namespace granary::plan
