#include "compile/tables/refresh.hpp"

#include "compile/rewrite/pipe.hpp"
#include "compile/tables/totals.hpp"

namespace granary::compile {
namespace {

using sql::Rel;

// Below this, either path takes no time worth saving.
constexpr int64_t small_table = 1000;

const Names& query_key(const Layout& layout) {
  return layout.natural_key.empty() ? layout.key : layout.natural_key;
}

void enforce_grain(Workbench& bench, const BoundModel& model, const Rel& rows) {
  if (model.key_is_proved || model.layout.key.empty()) return;
  const Rel repeated = rows.group(sql::fields_of(model.layout.key), {{"_rows", sql::count_rows()}})
                           .filter(sql::infix(sql::col("_rows"), ">", sql::integer(1)));
  const std::string examples = bench.examples(repeated.select(model.layout.key));
  if (!examples.empty()) throw repeated_keys(model, examples);
}

}  // namespace

Error repeated_keys(const BoundModel& model, const std::string& examples) {
  return {Failure::Failed, "the query gives more than one row for a key: " + examples,
          "mend those rows at the source, or change the query or `key`", model.node->model->key.front().where};
}

void enforce_checks(Workbench& bench, const BoundModel& model, const Rel& rows) {
  for (const BoundCheck& check : model.checks) {
    const Names& key = query_key(model.layout);
    const Rel failing = rows.filter(sql::is_false(check.predicate));
    const std::string examples = bench.examples(key.empty() ? failing : failing.select(key).distinct());
    if (examples.empty()) continue;
    throw Error(Failure::Failed, fmt("the check '{}' fails for {}", check.declared->name.value, examples),
                "mend those rows at the source, or change the query or the check", check.declared->predicate.at(0));
  }
}

Outcome refresh(Workbench& bench, const BoundModel& model, const Inputs& inputs, Draft& draft,
                const Recompute& recompute) {
  const bool over_time = model.node->is(project::ModelKind::Dimension);
  Evaluator evaluator(bench, inputs.feeds, over_time ? Evaluator::Over::Histories : Evaluator::Over::Rows);
  const auto attempt = [&](const Restriction* only) {
    Draft next = draft;
    const int64_t count = recompute(evaluator, only, next);
    draft = std::move(next);
    return count;
  };
  std::string reason = inputs.full_because.empty() ? model.full_because : inputs.full_because;
  if (reason.empty()) {
    try {
      const std::optional<AffectedKeys> keys = affected_keys(evaluator, model.rows, query_key(model.layout));
      if (!keys) return {};
      if (draft.tally.rows <= small_table || keys->count <= draft.tally.rows / 2) {
        return {.reached = true, .rows_computed = attempt(&keys->restriction)};
      }
      reason = "most of its keys changed";
    } catch (const ReachesEveryRow& reach) {
      reason = reach.what();
    } catch (const engine::SqlError& error) {
      // A pipe evaluates old rows, and pairs that never met, so it can fail where the query itself doesn't.
      reason = fmt("the incremental load failed: {}", error.what());
    }
  }
  return {.reached = true, .full_because = reason, .rows_computed = attempt(nullptr)};
}

Rel wanted_rows(Evaluator& evaluator, const BoundModel& model, const Restriction* only) {
  return evaluator.resolve(only != nullptr ? restrict(evaluator, model.rows, *only) : model.rows);
}

int64_t merge_rows(Workbench& bench, const BoundModel& model, const Rel& rows, const Restriction* only, Draft& draft,
                   const std::function<void(const Rel&)>& complete) {
  const engine::Scratch stored = only != nullptr ? bench.stash("rows", rows) : draft.stage(bench, model.layout, rows);
  enforce_grain(bench, model, stored.rows);
  if (complete) complete(stored.rows);
  enforce_checks(bench, model, stored.rows);
  if (only != nullptr) {
    draft.replace(bench, picked(draft.rows(), *only), stored.rows);
  } else {
    draft.replace_all(bench, model.layout, stored);
  }
  return stored.count;
}

Outcome load_query(Workbench& bench, const BoundModel& model, const Inputs& inputs, Draft& draft) {
  if (const std::optional<Outcome> adjusted = adjust_totals(bench, model, inputs, draft)) return *adjusted;
  return refresh(bench, model, inputs, draft, [&](Evaluator& evaluator, const Restriction* only, Draft& next) {
    return merge_rows(bench, model, wanted_rows(evaluator, model, only), only, next);
  });
}

}  // namespace granary::compile
