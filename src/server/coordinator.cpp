#include "server/coordinator.hpp"

#include <poll.h>

#include <algorithm>

#include "base/interrupt.hpp"
#include "runtime/run.hpp"

namespace granary::server {
namespace {

constexpr std::chrono::milliseconds look_period{500};

Moment now() {
  return std::chrono::steady_clock::now();
}

// The error's message, or none.
std::string failure_of(const std::function<void()>& work, SharedStatus& shared) {
  try {
    work();
    return {};
  } catch (const Interrupted&) {
    throw;
  } catch (const std::exception& error) {
    shared.note_if_fatal(error);
    shared.throw_if_fatal();
    return error.what();
  }
}

}  // namespace

Coordinator::Coordinator(engine::Instance& instance, SharedStatus& shared, Edits& edits,
                         std::function<void(const std::string&)> print)
    : instance_(instance),
      shared_(shared),
      edits_(edits),
      notes_(std::move(print)),
      project_(shared.project()),
      schedule_(*project_, now()),
      activity_(shared.activity()),
      host_(instance, runtime::meeting_place(*project_), [&shared] { shared.bell.ring(); }) {
  post();
}

void Coordinator::run() {
  const InterruptHook waking([this] { shared_.bell.ring(); });
  while (true) {
    throw_if_interrupted();
    shared_.throw_if_fatal();
    if (now() >= next_look_at_files_) {
      if (edits_.are_ready()) take_up_edits();
      next_look_at_files_ = now() + look_period;
    }
    attend_subscriptions();
    const Agenda agenda = now() >= next_attempt_ ? schedule_.agenda(now()) : Agenda();
    if (!agenda.is_empty()) attempt(agenda);
    if (host_.is_turn_wanted()) {
      lend_turn();
    } else if (agenda.is_empty()) {
      wait();
    }
  }
}

runtime::Context Coordinator::context_of(const project::Project& project) {
  return {project, shared_.now(), notes_, &instance_};
}

void Coordinator::wait() {
  std::vector<pollfd> watched{{.fd = shared_.bell.descriptor(), .events = POLLIN}};
  for (const auto& [source, subscription] : subscriptions_.open()) {
    if (!with_news_.contains(source)) watched.push_back({.fd = subscription->descriptor(), .events = POLLIN});
  }
  const Moment until = std::min(next_look_at_files_, std::max(schedule_.next(), next_attempt_));
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(until - now());
  poll(watched.data(), watched.size(), static_cast<int>(std::max<int64_t>(left.count(), 0)));
  shared_.bell.silence();
}

void Coordinator::attend_subscriptions() {
  with_news_.clear();
  for (const auto& [source, subscription] : subscriptions_.open()) {
    if (subscription->attend()) with_news_.insert(source);
  }
  for (const std::string& source : with_news_) {
    if (!schedule_.note_news(source, now())) subscriptions_.take(source);
  }
}

void Coordinator::take_up_edits() {
  std::shared_ptr<const project::Project> edited;
  const std::string error = failure_of(
      [&] {
        edited = edits_.read();
        require_adoptable(context_of(*edited), *project_);
      },
      shared_);
  if (error.empty()) {
    subscriptions_.clear();
    shared_.adopt(project_ = edited);
    schedule_ = Schedule(*project_, now());
    next_attempt_ = now();
    notes_.say("the edited project is in use");
  } else if (error != activity_.project_error) {
    notes_.say("error: the edited project is not in use, and the last valid one keeps running: " + error);
  }
  activity_.project_error = error;
  post();
}

void Coordinator::lend_turn() {
  subscriptions_.clear();  // a slot has one reader at a time
  post();
  host_.lend_turn();
  // The command ran with the project as it is saved, and may have made it valid, as `reset` does.
  if (edits_.have_begun() || !activity_.project_error.empty()) take_up_edits();
  schedule_.note_visit(now());
  failure_of(
      [&] {
        runtime::Runtime runtime(context_of(*project_), runtime::Access::Write);
        for (const sql::TableName& table : runtime.graph().sources()) {
          const history::TableStatus status = runtime.store().status(table);
          if (!status.collected || !status.error.empty()) schedule_.make_due(table, now());
        }
      },
      shared_);  // the next run meets it too, and tells
}

RunResult Coordinator::carry_out(const Agenda& agenda) {
  const runtime::Context context = context_of(*project_);
  runtime::Runtime runtime(context, runtime::Access::Write);
  runtime::Run run(runtime, "serve", {});
  if (!agenda.collect.empty()) run.collect(agenda.collect, subscriptions_);
  if (!agenda.load) return agenda.publish.empty() ? run.finish() : run.publish(agenda.publish);
  run.put_off(agenda.put_off);
  return run.load(context.clock);
}

void Coordinator::attempt(const Agenda& agenda) {
  const Moment start = now();
  activity_.is_loading = true;
  post();
  RunResult result;
  const std::string error = failure_of([&] { result = carry_out(agenda); }, shared_);
  if (error.empty()) {
    failures_ = 0;
    schedule_.record(agenda, result.steps, start, now(), shared_.now());
    if (!activity_.error.empty()) notes_.say("runs have recovered");
    if (!agenda.is_only_streaming) notes_.tell_changes(result);
    notes_.tell_failures(result);
  } else {
    subscriptions_.clear();
    next_attempt_ = now() + back_off(++failures_);
    if (error != activity_.error) notes_.say("error: the run failed, and will be tried again: " + error);
  }
  activity_.error = error;
  activity_.is_loading = false;
  activity_.run_seconds += std::chrono::duration<double>(now() - start).count();
  count(agenda, result);
  post();
}

void Coordinator::count(const Agenda& agenda, const RunResult& result) {
  ++activity_.runs;
  if (failures_ > 0 || std::ranges::contains(result.steps, StepStatus::Broken, &StepResult::status))
    ++activity_.failed_runs;
  for (const StepResult& step : result.steps) {
    if (std::ranges::contains(agenda.collect, step.name, &sql::TableName::text))
      activity_.changes += step.inserted + step.updated + step.deleted;
  }
}

void Coordinator::post() {
  activity_.sources = schedule_.activity(now(), shared_.now());
  for (SourceActivity& source : activity_.sources) source.is_streaming = subscriptions_.open().contains(source.name);
  shared_.post(activity_);
}

}  // namespace granary::server
