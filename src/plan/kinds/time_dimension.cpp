#include "plan/kinds/time_dimension.hpp"

#include "plan/kinds/shaping.hpp"
#include "plan/operators/merge.hpp"
#include "plan/operators/row_time.hpp"
#include "plan/operators/surrogates.hpp"

namespace granary::plan {
namespace {

sql::Columns time_columns(const std::string& surrogate) {
  return {{surrogate, "BIGINT"}, {"time", "TIME"}, {"hour", "BIGINT"}, {"minute", "BIGINT"}};
}

sql::Expr time_key_of(const sql::Expr& time) {
  constexpr int hour_place = 100;
  const sql::Expr hour = sql::infix(sql::call("hour", {time}), "%", sql::integer(24));  // a TIME can be 24:00
  return sql::infix(sql::infix(hour, "*", sql::integer(hour_place)), "+", sql::call("minute", {time}));
}

sql::Rel minutes_of_day(const std::string& surrogate) {
  const sql::Expr series = sql::call("range", {sql::instant({}), sql::instant(Instant{} + std::chrono::days(1)),
                                               sql::literal("1 minute", "INTERVAL")});
  const sql::Expr time = sql::cast(sql::col("moment"), "TIME");
  const sql::Rel minutes = sql::table_function(series, {"moment"})
                               .project({{surrogate, time_key_of(time)},
                                         {"time", time},
                                         {"hour", sql::call("hour", {time})},
                                         {"minute", sql::call("minute", {time})}});
  return sql::union_all({unknown_member(time_columns(surrogate)), minutes});
}

class TimeDimensionKind final : public Kind {
 public:
  Phase phase() const override { return Phase::Entities; }
  std::string layer() const override { return "dimension"; }
  std::string variety(const project::Model& /*model*/) const override { return "time"; }

  void shape(const Binding& /*binding*/, BoundModel& bound) const override {
    shape_generated(bound, time_columns(bound.node->model->surrogate));
    bound.full_because = "it is generated once";
    bound.key_is_proved = true;
  }

  std::optional<LoadPlan> derive(const LoadRequest& request, Method /*method*/) const override {
    LoadPlan plan;
    merge_rows(plan, request, {}, minutes_of_day(request.model.node->model->surrogate));
    return plan;
  }

  sql::Expr computed_key(const Layout& fact, const std::string& column, const std::string& purpose) const override {
    return time_key_of(time_of_day_in(fact, column, purpose));
  }
};

}  // namespace

const Kind& time_dimension_kind() {
  static const TimeDimensionKind kind;
  return kind;
}

}  // namespace granary::plan
