#include "load/operators/refresh.hpp"

#include "load/operators/totals.hpp"

namespace granary::load {
namespace {

using sql::Rel;

// Below this, either path takes no time worth saving.
constexpr int64_t small_table = 1000;

std::string mend_for(const plan::BoundModel& model, const std::string& setting) {
  const project::Model& declared = *model.node->model;
  const std::string mend = "mend those rows at the source, or change the query or " + setting;
  if (!declared.periodic || !declared.draws_history()) return mend;
  return mend + ". A past period reads the rows as they were then, unless a check on the source table quarantines them";
}

void enforce_grain(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Rel& rows) {
  if (model.key_is_proved || model.layout.key.empty()) return;
  const Rel repeated = rows.group(sql::fields_of(model.layout.key), {{"_rows", sql::count_rows()}})
                           .filter(sql::infix(sql::col("_rows"), ">", sql::integer(1)));
  const std::string examples = scratch.examples(repeated.select(model.layout.key));
  if (!examples.empty()) throw repeated_keys(model, examples);
}

}  // namespace

Error repeated_keys(const plan::BoundModel& model, const std::string& examples) {
  const project::Model& declared = *model.node->model;
  return {Failure::Failed, "the query gives more than one row for a key: " + examples, mend_for(model, "`key`"),
          declared.key.empty() ? declared.where : declared.key.front().where};
}

void enforce_checks(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Rel& rows,
                    const sql::Expr& is_past) {
  for (const plan::BoundCheck& check : model.checks) {
    const Names& key = model.layout.query_key();
    const auto keys_of = [&](const Rel& some) {
      return scratch.examples(key.empty() ? some : some.select(key).distinct());
    };
    const Rel failing = rows.filter(sql::is_false(check.predicate));
    const std::string examples = keys_of(failing);
    if (examples.empty()) continue;
    const std::string& name = check.declared->name.value;
    const Location where = check.declared->predicate.at(0);
    const std::string now = is_past ? keys_of(failing.filter(sql::negate(is_past))) : examples;
    if (now.empty()) {
      throw Error(
          Failure::Failed,
          fmt("the check '{}' fails only in the past, for an earlier version or a deleted member: {}", name, examples),
          "mending the source now won't change its history. Put the check on the source table, which "
          "quarantines the old version, or start it with `not is_current or is_deleted or`",
          where);
    }
    throw Error(Failure::Failed, fmt("the check '{}' fails for {}", name, now), mend_for(model, "the check"), where);
  }
}

std::string through_pipe(plan::Evaluator& evaluator, const plan::BoundModel& model,
                         const std::function<bool(const plan::AffectedKeys&)>& compute) {
  if (!model.full_because.empty()) return model.full_because;
  try {
    const std::optional<plan::AffectedKeys> keys = plan::affected_keys(evaluator, model.rows, model.grain);
    return !keys || compute(*keys) ? "" : "most of its keys changed";
  } catch (const plan::ReachesEveryRow& reach) {
    return reach.what();
  } catch (const engine::SqlError& error) {
    // A pipe evaluates old rows, and pairs that never met, so it can fail where the query itself doesn't.
    return fmt("the incremental load failed: {}", error.what());
  }
}

Outcome refresh(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Inputs& inputs, Draft& draft,
                const Recompute& recompute) {
  const bool over_time = model.node->model->draws_history();
  plan::Evaluator evaluator(scratch, inputs.feeds,
                            over_time ? plan::Evaluator::Over::Histories : plan::Evaluator::Over::Rows);
  const auto attempt = [&](const plan::Restriction* only) {
    Draft next = draft;
    const int64_t count = recompute(evaluator, only, next);
    draft = std::move(next);
    return count;
  };
  Outcome outcome{.full_because = inputs.full_because};
  if (outcome.full_because.empty()) {
    outcome.full_because = through_pipe(evaluator, model, [&](const plan::AffectedKeys& keys) {
      outcome.reached = draft.tally.rows <= small_table || keys.count <= draft.tally.rows / 2;
      if (outcome.reached) outcome.rows_computed = attempt(&keys.restriction);
      return outcome.reached;
    });
  }
  if (outcome.full_because.empty()) return outcome;
  return {.reached = true, .full_because = outcome.full_because, .rows_computed = attempt(nullptr)};
}

Rel wanted_rows(plan::Evaluator& evaluator, const plan::BoundModel& model, const plan::Restriction* only) {
  return evaluator.resolve(only != nullptr ? plan::restrict(evaluator, model.rows, *only) : model.rows);
}

Rel replaced_rows(const Draft& draft, const plan::Restriction* only) {
  return only != nullptr ? plan::picked(draft.rows(), *only) : Rel{};
}

int64_t merge_rows(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Rel& rows, const Rel& replaced,
                   Draft& draft, const std::function<void(const Rel&)>& complete) {
  const engine::Scratch stored = replaced ? scratch.stash("rows", rows) : draft.stage(scratch, model.layout, rows);
  enforce_grain(scratch, model, stored.rows);
  if (complete) complete(stored.rows);
  enforce_checks(scratch, model, stored.rows);
  if (replaced) {
    draft.replace(scratch, replaced, stored.rows);
  } else {
    draft.replace_all(scratch, model.layout, stored);
  }
  return stored.count;
}

Outcome load_query(engine::ScratchSpace& scratch, const plan::BoundModel& model, const Inputs& inputs, Draft& draft) {
  if (const std::optional<Outcome> adjusted = adjust_totals(scratch, model, inputs, draft)) return *adjusted;
  return refresh(
      scratch, model, inputs, draft, [&](plan::Evaluator& evaluator, const plan::Restriction* only, Draft& next) {
        return merge_rows(scratch, model, wanted_rows(evaluator, model, only), replaced_rows(next, only), next);
      });
}

}  // namespace granary::load
