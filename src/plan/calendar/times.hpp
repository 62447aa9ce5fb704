#pragma once

#include <stdexcept>

#include "base/error.hpp"
#include "plan/calendar/time_kind.hpp"
#include "sql/expr.hpp"
#include "sql/type.hpp"

// Values that know what their times stand for, and the conversions between instants and the project's wall clock.
namespace granary::plan {

inline const sql::Type zoned_type = "TIMESTAMP WITH TIME ZONE";

// It can't be told whether a value is an instant or a local time.
class Underivable : public std::runtime_error {
 public:
  Underivable() : std::runtime_error("Granary can't tell whether a time here is an instant or a local time") {}

  Error at(const Location& where) const;
};

struct Value {
  sql::Expr expr;
  sql::Type type;  // empty if it isn't known
  TimeKind kind = TimeKind::None;
  sql::Expr parsed_from;          // the text that it is a cast of, each value of which may have an offset or none
  bool is_parsed = false;         // it comes of such a cast
  bool is_of_named_zone = false;  // a wall time that timezone() gave
  bool was_zoned = false;         // a TIMESTAMPTZ that a model has stored as TIMESTAMP

  // The column that holds it.
  Value as_column(const std::string& name) const;

  bool holds_times() const { return type.empty() || type.holds(sql::Family::Timestamp); }
  bool is_timestamp() const { return type.is(sql::Family::Timestamp); }
  bool is_instant() const { return holds_times() && (kind == TimeKind::Instant || kind == TimeKind::Bound); }
  bool is_on_a_wall() const { return holds_times() && (kind == TimeKind::Wall || kind == TimeKind::Local); }
  bool is_text_of_instant() const { return type.is(sql::Family::Text) && kind >= TimeKind::Instant; }
};

using Values = std::vector<Value>;

// The text of a literal, or of a cast of one. Empty for all else.
std::string spelling_of(const sql::Expr& expr);
bool spells_date(const sql::Expr& expr);
bool spells_offset(const sql::Expr& expr);
bool spells_epoch(const sql::Expr& expr);

// A time of day is written as Granary prints it, in UTC. A day's first second or last minute stands for that day.
bool spells_instant(const sql::Expr& expr);

// Nor any months.
sql::Expr has_no_days(const sql::Expr& interval);

// Of values that end up in one place.
TimeKind joint_kind(const Values& values);

// The column that holds all these, once they have been merged.
Value holding(const std::string& name, const Values& values);

// Each conversion keeps a timestamp's type, leaves alone what needs none, and throws Underivable.
class Times {
 public:
  explicit Times(std::string zone) : zone_(std::move(zone)) {}

  const std::string& zone() const { return zone_; }

  Value local(const Value& value) const;

  // Also of a date, or of text. With `is_lenient`, text that is no time gives NULL.
  Value instant(const Value& value, bool is_lenient = false) const;

  // If any of them is an instant, all become instants.
  void compare(Values& values) const;

  // The same for values of which one is the result. An end of time then stays what it is.
  void merge(Values& values) const;

 private:
  std::string zone_;
};

}  // namespace granary::plan
