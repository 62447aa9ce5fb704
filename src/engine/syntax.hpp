#pragma once

#include <map>

#include "engine/rows.hpp"
#include "sql/schema.hpp"

namespace granary::engine {

using Shapes = std::map<sql::TableName, sql::Columns>;

// What the compiler asks of DuckDB about SQL that users wrote, whichever engine holds the warehouse.
class Syntax {
 public:
  virtual ~Syntax() = default;

  // The syntax tree of each text as JSON, or a JSON error: json_serialize_sql.
  virtual Names parse(const Names& texts) = 0;

  // The reverse.
  virtual std::string unparse(const std::string& tree) = 0;

  // The result columns of a SELECT. Throws SqlError.
  virtual sql::Columns describe_text(const std::string& select) = 0;

  // Its rows, for small results.
  virtual Rows query_text(const std::string& select) = 0;

  // describe_text() over tables with these columns, whatever the warehouse holds.
  virtual sql::Columns describe_over(const Shapes& tables, const std::string& select) = 0;
};

}  // namespace granary::engine
