#pragma once

#include <optional>

#include "base/text.hpp"
#include "base/time.hpp"
#include "project/check.hpp"
#include "sql/schema.hpp"

namespace granary::project {

enum class ModelKind : uint8_t { Ods, Dimension, DateDimension, Fact, Mart };

struct ColumnHistory {
  Text column;
  int type = 1;
};

struct Role {
  Text name;
  Text to;  // the name of a dimension, spelled as it is declared
  std::vector<Text> by;
  bool current = false;
};

// dw.dim_<role>, for a role that is not named after its dimension.
std::optional<sql::TableName> role_view(const Role& role);

enum class MeasureKind : uint8_t { Sum, Count, Last, Avg, Min, Max, Distinct, Ratio };

struct Measure {
  Text name;
  MeasureKind kind = MeasureKind::Sum;
  std::optional<Text> expression;  // over the fact's columns; none for a ratio and for `count: "*"`
  std::vector<Text> parts;         // a ratio's two measures
};

// A mart that is given as measures and groups, from which its `sql` and `key` are written.
struct Cube {
  std::vector<Text> measures;
  std::vector<Text> by;
};

struct Model {
  sql::TableName name;  // ods.x, dw.x or mart.x
  Location where;
  ModelKind kind = ModelKind::Ods;
  Text sql;  // inline, or the content of its file
  std::vector<Text> key;
  std::vector<Check> checks;
  bool refresh_full = false;
  // Dimensions:
  std::string surrogate;  // with its default filled in: customer_key for dim_customer, date_key for a date dimension
  int default_history = 1;
  std::vector<ColumnHistory> history;
  // Date dimensions:
  std::optional<Instant> from;
  std::optional<Instant> to;
  // Facts:
  std::optional<Text> time;
  std::vector<Role> roles;
  std::vector<Measure> measures;
  // Marts:
  std::optional<Cube> cube;
};

}  // namespace granary::project
