#include "plan/operators/versions.hpp"

#include <algorithm>

#include "base/names.hpp"
#include "plan/feed.hpp"
#include "plan/operators/merge.hpp"
#include "plan/operators/surrogates.hpp"
#include "sql/exact.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::col;
using sql::Expr;
using sql::Fields;
using sql::JoinKind;
using sql::Rel;

const std::string first_seen_at = "first_seen_at";

// A member's only version, for all time.
Fields lone_version(bool inferred, Expr first_seen) {
  return {{valid_from, first_valid_from()},      {valid_to, end_of_time()},
          {is_current, sql::boolean(true)},      {is_deleted, sql::boolean(false)},
          {is_inferred, sql::boolean(inferred)}, {first_seen_at, std::move(first_seen)}};
}

Expr unless_opening(const Expr& instant) {
  return sql::call("nullif", {instant, beginning_of_time()});
}

class VersionMaker {
 public:
  VersionMaker(LoadPlan& plan, const BoundModel& model)
      : plan_(plan),
        stages_(plan.stages),
        model_(model),
        key_(model.layout.natural_key),
        columns_(excluding(sql::names_of(model.layout.columns), model.layout.key)) {}

  // Sorting every member's states is the main cost of a first build, so those that have just one go round it.
  Rel split(const Rel& stored) {
    const Expr is_eventful = sql::any_of({sql::infix(col("_rows"), ">", sql::integer(1)),
                                          sql::infix(col(until_column), "<", end_of_time()), has_null_key()});
    const Rel eventful = stages_.store(
        "eventful", stored
                        .group(sql::fields_of(key_), {{"_rows", sql::count_rows()},
                                                      {until_column, sql::aggregate("min", {col(until_column)})}})
                        .filter(is_eventful)
                        .select(key_));
    const Guard has_events = stages_.any(eventful);
    const Rel of_eventful = versions(sql::matching(JoinKind::Semi, stored, eventful, key_, true));
    return stages_.choose(
        "versions", has_events,
        sql::union_all({steady(sql::matching(JoinKind::Anti, stored, eventful, key_, true)), of_eventful}),
        steady(stored));
  }

  Rel versions(const Rel& timeline) {
    const Rel rows = stages_.store("numbered", timeline.window({{row_, sql::over(sql::call("row_number", {}), {})}}));
    if (stages_.is(StageKind::Inline, timeline) && plan_.history) plan_.history->stored_in = rows;
    const Rel moments = stages_.store("moments", moments_of(rows));
    find_faults(moments);
    return from_states(states(rows, moments));
  }

 private:
  Expr has_null_key() const { return sql::any_is_null(key_); }

  Expr in_member(const Expr& function, sql::Frame frame = {}) const {
    return sql::over(function, sql::cols(key_), {{col(at_)}}, std::move(frame));
  }

  Expr over_member(const std::string& function, const std::string& column) const {
    return in_member(sql::call(function, {col(column)}), sql::whole_partition());
  }

  Rel steady(const Rel& timeline) const {
    Fields fields = lone_version(false, unless_opening(col(from_column)));
    for (const auto& [column, type] : model_.history) {
      if (type == 3) fields.push_back({previous(column), sql::null(model_.layout.type_of(column))});
    }
    return timeline.with(fields).select(columns_);
  }

  // For each instant at which a member's rows change: how many it has from then on and, as the sum of their numbers,
  // which one if it has just one.
  Rel moments_of(const Rel& rows) const {
    const auto events = [&](const Rel& some, const std::string& bound, int sign) {
      Fields fields = sql::fields_of(key_);
      fields.insert(
          fields.end(),
          {{at_, col(bound)}, {count_, sql::integer(sign)}, {row_, sql::infix(col(row_), "*", sql::integer(sign))}});
      return some.project(fields);
    };
    const Rel ended = rows.filter(sql::infix(col(until_column), "<", end_of_time()));
    const Fields sums{{count_, sql::aggregate("sum", {col(count_)})}, {row_, sql::aggregate("sum", {col(row_)})}};
    return sql::union_all({events(rows, from_column, 1), events(ended, until_column, -1)})
        .group(sql::fields_of(concat(key_, {at_})), sums)
        .window({{holding_, in_member(sums[0].value, sql::rows_so_far())},
                 {held_, in_member(sums[1].value, sql::rows_so_far())},
                 {next_, in_member(sql::call("lead", {col(at_)}))}})
        .without({count_, row_});
  }

  void find_faults(const Rel& moments) {
    const Expr clashes = sql::all_of({sql::infix(col(holding_), ">", sql::integer(1)), sql::negate(has_null_key())});
    const Expr clashes_now = sql::all_of({clashes, sql::is_null(col(next_))});
    plan_.findings.push_back(
        repeated_keys(model_, stages_.any(moments, clashes_now), moments.filter(clashes_now).select(key_)));
    plan_.findings.push_back(
        {.when = stages_.any(moments, clashes),
         .examples = moments.filter(clashes).select(key_).distinct(),
         .message = "for a time in the past the query gives more than one row for a key, so the member keeps its "
                    "previous state over that time: ",
         .is_warning = true});
    plan_.findings.push_back(
        {.when = stages_.any(moments, has_null_key()),
         .message = fmt("rows with a NULL in their key ({}) are left out; filter them in the query to silence this",
                        join(key_)),
         .is_warning = true});
  }

  // What each member is from each moment on. One that has left keeps its last values.
  Rel states(const Rel& rows, const Rel& moments) const {
    const Expr is_present = sql::eq(col(holding_), sql::integer(1));
    const Expr latest_row = sql::aggregate("arg_max", {col(held_), col(at_)}, is_present);
    const std::string shown = "_version.shown";
    return moments.filter(sql::all_of({sql::infix(col(holding_), "<=", sql::integer(1)), sql::negate(has_null_key())}))
        .window({{shown, in_member(latest_row, sql::rows_so_far())}})
        .with({{gone_, sql::negate(is_present)}})
        .select({at_, gone_, shown})
        .join(JoinKind::Inner, rows, sql::eq(sql::cast(col(shown), "BIGINT"), col(row_)));
  }

  Rel from_states(const Rel& states) const {
    const std::string starts = "_version.starts";
    const auto working = [](const std::string& column) { return "_version.of." + column; };
    const auto before = [&](const std::string& column) { return in_member(sql::call("lag", {col(column)})); };
    Fields windows{{starts, before(at_)}, {working(at_), over_member("first_value", at_)}};
    Fields previous_values;
    Fields shown{{first_seen_at, unless_opening(col(working(at_)))}, {is_inferred, sql::boolean(false)}};
    sql::Exprs changes{sql::is_null(col(starts))};
    const auto add = [&](const std::string& name, const std::string& column, int type) {
      windows.push_back({working(column),
                         type == 2 ? before(column) : over_member(type == 0 ? "first_value" : "last_value", column)});
      shown.push_back({name, col(type == 2 ? column : working(column))});
      const Expr is_other = sql::not_identical(col(column), col(working(column)), model_.layout.type_of(name));
      if (type == 2) changes.push_back(is_other);
      if (type != 3) return;
      const Expr earlier = sql::aggregate("arg_max_null", {col(column), col(at_)}, is_other);
      previous_values.push_back({previous(column), in_member(earlier, sql::whole_partition())});
    };
    for (const auto& [column, type] : model_.history) add(column, column, type);
    add(is_deleted, gone_, model_.layout.has_versions ? 2 : 1);

    // What changed before the first valid_from is over by the time that versions start.
    const Expr start = sql::call("greatest", {col(at_), first_valid_from()});
    shown.push_back({valid_from, sql::if_else(sql::is_null(col(starts)), first_valid_from(), start)});
    shown.push_back({is_current, sql::eq(col(valid_to), end_of_time())});
    return states.window(windows)
        .window(previous_values)
        .filter(sql::any_of(changes))
        .window({{valid_to, in_member(sql::call("lead", {start, sql::integer(1), end_of_time()}))}})
        .with(shown)
        .filter(sql::infix(col(valid_from), "<", col(valid_to)))
        .select(columns_);
  }

  LoadPlan& plan_;
  Stages& stages_;
  const BoundModel& model_;
  const Names& key_;
  Names columns_;
  std::string row_ = "_version.row";
  std::string at_ = "_version.at";
  std::string count_ = "_version.count";
  std::string holding_ = "_version.holding";
  std::string held_ = "_version.held";
  std::string next_ = "_version.next";
  std::string gone_ = "_version.gone";
};

}  // namespace

Expr first_valid_from() {
  return sql::literal("1900-01-01", "TIMESTAMP");
}

sql::Columns added_columns(const sql::Columns& query_columns, const std::map<std::string, int>& history) {
  sql::Columns added;
  for (const sql::Column& column : query_columns) {
    const auto type = history.find(column.name);
    if (type != history.end() && type->second == 3) added.push_back({previous(column.name), column.type});
  }
  added.insert(added.end(), {{valid_from, "TIMESTAMP"},
                             {valid_to, "TIMESTAMP"},
                             {is_current, "BOOLEAN"},
                             {is_deleted, "BOOLEAN"},
                             {is_inferred, "BOOLEAN"},
                             {first_seen_at, "TIMESTAMP"}});
  return added;
}

Rel versions_of(LoadPlan& plan, const BoundModel& model, const Rel& timeline, bool mostly_unchanged) {
  VersionMaker maker(plan, model);
  return mostly_unchanged ? maker.split(timeline) : maker.versions(timeline);
}

Expr unknown_value(const sql::Column& column) {
  return column.type.is(sql::Family::Text) ? sql::text("Unknown") : sql::null(column.type);
}

Rel placeholders(const Layout& layout, const Rel& keys) {
  Fields fields;
  for (const sql::Column& column : layout.columns) {
    if (contains(layout.key, column.name)) continue;
    const Expr key_part = keys ? col(column.name) : sql::null(column.type);
    fields.push_back({column.name, contains(layout.natural_key, column.name) ? key_part : unknown_value(column)});
  }
  for (const Role& role : layout.roles) {
    std::ranges::find(fields, role.column(), &sql::Field::name)->value = stored_unknown_key();
  }
  return (keys ? keys : sql::unit()).project(fields).with(lone_version(bool(keys), sql::null("TIMESTAMP")));
}

}  // namespace granary::plan
