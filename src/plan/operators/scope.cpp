#include "plan/operators/scope.hpp"

#include <algorithm>

#include "plan/derive/pipe.hpp"
#include "plan/derive/signed_changes.hpp"
#include "sql/walk.hpp"

namespace granary::plan {
namespace {

using sql::Rel;
using sql::RelKind;

// Below this, no method takes time worth saving.
constexpr int64_t small_table = 1000;

const std::string too_many = "most of its keys changed";

// A total of floats may come out otherwise each time, and then an old row wouldn't be the one that was stored.
bool summarises(const sql::RelNode& node) {
  return node.kind == RelKind::Aggregate || node.kind == RelKind::Window || node.kind == RelKind::Limit ||
         node.kind == RelKind::Opaque;
}

}  // namespace

Rel KeyScope::rows_of(Evaluator& evaluator, const Rel& query) const {
  return evaluator.resolve(only ? restrict(evaluator, query, *only) : query);
}

Rel KeyScope::among(const Rel& rows) const {
  return only ? picked(rows, *only) : Rel{};
}

std::optional<KeyScope> scope_of(LoadPlan& plan, Evaluator& evaluator, const BoundModel& model, Method method,
                                 std::optional<int64_t> table_rows) {
  if (method == Method::All) return KeyScope{};
  const AffectedKeys keys = affected_keys(evaluator, model.rows, model.grain);
  plan.escapes = keys.escapes;
  if (!keys.stage) return std::nullopt;
  if (table_rows && *table_rows > small_table)
    plan.escapes.push_back({plan.stages.more_than(keys.stage, *table_rows / 2), too_many});
  plan.is_reached = plan.stages.any(keys.stage);
  return KeyScope{keys.restriction};
}

bool can_follow_changes(const LoadRequest& request) {
  const BoundModel& model = request.model;
  if (!model.key_is_proved || model.node->model->draws_history() || sql::any_node(model.rows, summarises)) return false;
  const int64_t rows = request.table.tally.rows;
  return rows <= small_table || std::ranges::none_of(request.inputs.feeds, [&](const auto& feed) {
           return feed.second.change_count.value_or(0) > rows / 2;
         });
}

Rel followed_changes(LoadPlan& plan, const LoadRequest& request) {
  Evaluator evaluator(plan.stages, request.inputs.feeds, Evaluator::Over::Rows);
  const SignedChanges changes = signed_changes(evaluator, request.model.rows, Netting::ByTheCaller);
  if (const int64_t rows = request.table.tally.rows; rows > small_table) {
    for (const Rel& stage : changes.of_feeds)
      plan.escapes.push_back({plan.stages.more_than(stage, rows / 2), too_many});
  }
  plan.escapes.insert(plan.escapes.end(), changes.escapes.begin(), changes.escapes.end());
  return changes.rows ? evaluator.resolve(changes.rows) : Rel{};
}

}  // namespace granary::plan
