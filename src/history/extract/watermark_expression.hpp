#pragma once

#include "history/table_update.hpp"

namespace granary::history {

// The value of a row that its table's watermark measures: a column, or a member inside one.
class WatermarkExpression {
 public:
  // Throws if the column is a list or an object, and no setting says which part of it rises.
  explicit WatermarkExpression(TableUpdate& update);

  // Over the table's columns. A time is a TIMESTAMP in UTC.
  const sql::Expr& value() const { return value_; }
  const sql::Type& type() const { return type_; }
  bool is_column() const { return is_column_; }

  // Whether `changed_at` makes a time of it, though it is a number or a text.
  bool has_changed_at() const { return changed_at_ != nullptr; }

  // The time in UTC that such a value stands for. NULL if none.
  sql::Expr time_of(const sql::Expr& value) const;

  // The format by which `changed_at` parses it. Empty if it doesn't.
  std::string format() const;

 private:
  sql::Expr bound(const Text& expression) const;
  sql::Type type_of(const sql::Expr& expression) const;
  void take_changed_at(const sql::Expr& changed_at);

  TableUpdate& update_;
  const StoredColumn& column_;
  sql::Expr value_;
  sql::Type type_;
  bool is_column_ = true;
  sql::Expr changed_at_;  // over value_
  sql::Type changed_type_;
};

// Whether a watermark must name a member inside a column of this type.
bool has_parts(const sql::Type& type);

// Whether its values are compared as times, with no help from `changed_at`. A database may keep them as text.
bool holds_times(const StoredColumn& column);

}  // namespace granary::history
