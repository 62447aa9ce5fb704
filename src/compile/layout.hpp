#pragma once

#include <optional>

#include "project/project.hpp"

namespace granary::compile {

struct Years {
  int first = 0;
  int last = 0;

  bool operator==(const Years&) const = default;
};

// How a fact's rows find a dimension's. It is kept with the table, so that the rows can be keyed again while the
// fact's own definition is broken or gone.
struct Role {
  std::string name;
  sql::TableName dimension;
  Names by;
  std::string time;  // the column; empty for the current version
  bool is_date = false;

  std::string column() const { return name + "_key"; }
};

// The form of a model's table.
struct Layout {
  project::ModelKind kind = project::ModelKind::Ods;
  sql::Columns columns;
  Names key;  // of a row, if it has one; for a dimension, the surrogate key
  // Dimensions:
  Names natural_key;
  bool has_versions = false;  // it has a type 2 column
  // Facts:
  std::vector<Role> roles;
  std::string timezone;

  const std::string& type_of(const std::string& column) const { return sql::find_column(columns, column)->type; }
};

// What is known of a table's rows without reading them.
struct Tally {
  int64_t rows = 0;
  int64_t last_surrogate = 0;
  bool has_retired_keys = false;
  bool has_inferred = false;           // or once had
  std::map<std::string, Years> years;  // of a fact's date keys, by column; of a date dimension's too
};

}  // namespace granary::compile
