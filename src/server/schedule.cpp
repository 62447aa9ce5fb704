#include "server/schedule.hpp"

#include <algorithm>

namespace granary::server {
namespace {

using namespace std::chrono_literals;
using Length = std::chrono::microseconds;

constexpr Length usual_period = 1h;

// Of a quiet change log: a collect lets the source drop what other tables wrote to it, and finds a dead line.
constexpr Length heartbeat = 1min;

// Every time zone's day begins on one, and with it the models that depend on the date change.
using QuarterHours = std::chrono::duration<int64_t, std::ratio<900>>;

// So a target or a broken model takes at most a fifth of the time.
constexpr int cooldown_per_cost = 4;

// A log may keep bringing changes that no table takes.
constexpr Length pause_after_nothing = 100ms;

Length length_of(const Duration& duration) {
  constexpr Length longest = std::chrono::years(100);  // the steady clock counts nanoseconds
  return std::min(longest, duration.exact + std::chrono::months(std::min(duration.months, 1200)));
}

bool is_target(const std::string& step) {
  return step.starts_with("publish.");
}

}  // namespace

std::chrono::seconds back_off(int failures) {
  return std::min<std::chrono::seconds>(1s * (1U << std::clamp<unsigned>(failures - 1, 0, 16)), 5min);
}

Schedule::Schedule(const project::Project& project, Moment now)
    : load_every_(project.load_every.transform(length_of)), load_due_(now), not_before_(now) {
  for (const project::Source& declared : project.sources) {
    Source& source =
        sources_.emplace_back(declared.name.value, declared.every.transform(length_of).value_or(usual_period), now);
    for (const project::SourceTable& table : declared.tables)
      source.tables.push_back({table.name, table.extract == project::Extract::Log, now});
  }
}

bool Schedule::note_news(const std::string& source, Moment now) {
  bool is_wanted = false;
  for (Source& each : sources_) {
    for (Table& table : each.tables) {
      if (each.name != source || !table.is_log || table.failures > 0) continue;
      table.due = std::min(table.due, now);
      is_wanted = true;
    }
  }
  return is_wanted;
}

void Schedule::note_visit(Moment now) {
  for (const Source& source : sources_) note_news(source.name, now);
  if (!load_every_) load_due_ = now;
}

void Schedule::make_due(const sql::TableName& table, Moment now) {
  for (Source& source : sources_) {
    const auto found = std::ranges::find(source.tables, table, &Table::name);
    if (found != source.tables.end()) found->due = now;
  }
}

bool Schedule::is_retried_alone(const std::string& step) const {
  return is_target(step) || !load_every_;
}

Moment Schedule::next() const {
  Moment first = load_due_;
  for (const Source& source : sources_) {
    for (const Table& table : source.tables) first = std::min(first, table.due);
  }
  for (const auto& [step, cooldown] : cooldowns_) {
    if (is_retried_alone(step)) first = std::min(first, cooldown.retry);
  }
  return std::max(first, not_before_);
}

Agenda Schedule::agenda(Moment now) const {
  Agenda agenda;
  if (now < not_before_) return agenda;
  for (const Source& source : sources_) {
    const auto is_due = [&](const Table& table) { return table.due <= now; };
    if (std::ranges::none_of(source.tables, is_due)) continue;
    // Its log tables always go along, so that all that is collected is of one moment.
    for (const Table& table : source.tables) {
      if (is_due(table) || (table.is_log && table.failures == 0)) agenda.collect.push_back(table.name);
      if (is_due(table) && !table.is_log) agenda.is_only_streaming = false;
    }
  }
  agenda.load = load_due_ <= now || (!load_every_ && !agenda.collect.empty());
  for (const auto& [step, cooldown] : cooldowns_) {
    if (cooldown.retry > now || !is_retried_alone(step)) continue;
    is_target(step) ? agenda.publish.push_back(step) : void(agenda.load = true);
  }
  if (!agenda.load) return agenda;
  agenda.publish.clear();
  for (const auto& [step, cooldown] : cooldowns_) {
    if (cooldown.until > now) agenda.put_off.push_back(step);
  }
  return agenda;
}

void Schedule::record_collect(Source& source, const Agenda& agenda, const std::vector<StepResult>& steps, Moment start,
                              Moment end) {
  // One that takes longer than its period still leaves the others some time.
  if (source.round <= start) source.round = std::max(start + source.every, end + std::min(source.every, Length(1s)));
  for (Table& table : source.tables) {
    if (!std::ranges::contains(agenda.collect, table.name)) continue;
    const auto step = std::ranges::find(steps, table.name.text(), &StepResult::name);
    table.failures = step != steps.end() && step->status == StepStatus::Broken ? table.failures + 1 : 0;
    table.due = table.is_log ? end + heartbeat : source.round;
    if (table.failures > 0) table.due = std::min(table.due, end + back_off(table.failures));
  }
}

void Schedule::record_step(const StepResult& step, Moment end) {
  const bool is_broken = step.status == StepStatus::Broken;
  if (!is_broken && !is_target(step.name)) {
    cooldowns_.erase(step.name);
    return;
  }
  Cooldown& cooldown = cooldowns_[step.name];
  cooldown.until =
      end + std::chrono::duration_cast<Length>(std::chrono::duration<double>(step.seconds)) * cooldown_per_cost;
  cooldown.failures = is_broken ? cooldown.failures + 1 : 0;
  cooldown.retry = is_broken ? std::max(cooldown.until, end + back_off(cooldown.failures)) : Moment::max();
}

void Schedule::record(const Agenda& agenda, const std::vector<StepResult>& steps, Moment start, Moment end,
                      Instant clock) {
  std::set<std::string> source_tables;
  for (Source& source : sources_) {
    record_collect(source, agenda, steps, start, end);
    for (const Table& table : source.tables) source_tables.insert(table.name.text());
  }
  const bool has_changed = std::ranges::contains(steps, StepStatus::Done, &StepResult::status);
  for (auto& [step, cooldown] : cooldowns_) {
    if (contains(agenda.put_off, step)) {
      if (has_changed) cooldown.retry = std::min(cooldown.retry, cooldown.until);
    } else if (cooldown.retry <= start && (agenda.load || contains(agenda.publish, step))) {
      // Unless it ran, it was left out with a model that it needs.
      cooldown.retry = end + back_off(++cooldown.failures);
    }
  }
  for (const StepResult& step : steps) {
    if (!source_tables.contains(step.name)) record_step(step, end);
  }
  if (agenda.load) {
    const auto next_quarter = std::chrono::floor<QuarterHours>(clock) + QuarterHours(1);
    load_due_ = load_every_ ? start + *load_every_ : end + (next_quarter - clock);
  }
  not_before_ = has_changed ? end : end + pause_after_nothing;
}

std::vector<SourceActivity> Schedule::activity(Moment now, Instant clock) const {
  std::vector<SourceActivity> all;
  for (const Source& source : sources_) {
    if (source.tables.empty()) continue;
    const Moment due = std::max(now, std::ranges::min(source.tables, {}, &Table::due).due);
    all.push_back({.name = source.name,
                   .next_collect = clock + std::chrono::duration_cast<Length>(due - now),
                   .failures = std::ranges::max(source.tables, {}, &Table::failures).failures});
  }
  return all;
}

}  // namespace granary::server
