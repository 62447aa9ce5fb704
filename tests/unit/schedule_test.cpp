#include "server/schedule.hpp"

#include <gtest/gtest.h>

// Orders of events between lanes that a running server shows only by chance.
namespace granary::server {
namespace {

using namespace std::chrono_literals;

const Moment start = Moment() + 1h;

// Its sources have the lanes 0 and 1.
project::Project two_sources() {
  project::Project project;
  for (const char* name : {"a", "b"}) project.sources.push_back({.name = {name}, .tables = {{.name = {name, "t"}}}});
  return project;
}

Outcome ended_at(Moment end, std::vector<StepResult> steps = {}, runtime::Remainder remainder = {}) {
  return {.result = {.steps = std::move(steps)}, .remainder = std::move(remainder), .start = end, .end = end};
}

TEST(Schedule, WhatWasLeftToAnotherLaneIsTakenOverOnceUnderLoadEvery) {
  project::Project project = two_sources();
  project.load_every = Duration{.exact = 1h};
  Schedule schedule(project, start);
  const Agenda first = schedule.begin(0, start);
  const Agenda second = schedule.begin(1, start);
  schedule.record(0, first, ended_at(start, {}, {.left_over = {"mart.both"}, .was_brief = true}));
  schedule.record(1, second, ended_at(start));

  const Agenda again = schedule.begin(0, start + 1s);
  EXPECT_EQ(again.load.value_or(runtime::Share()).left_over, runtime::TableKeys{"mart.both"});
  schedule.record(0, again, ended_at(start + 1s));
  EXPECT_EQ(schedule.next(0), start + 1h);
}

TEST(Schedule, AModelThatRecoveredWhileALaneLeftItOutIsLoadedAgain) {
  Schedule schedule(two_sources(), start);
  const StepResult broken{.name = "mart.both", .status = StepStatus::Broken, .seconds = 1};
  schedule.record(0, schedule.begin(0, start), ended_at(start, {broken}));
  const Agenda slow = schedule.begin(1, start + 1s);
  ASSERT_EQ(slow.load.value_or(runtime::Share()).resting, Names{"mart.both"});

  const StepResult mended{.name = "mart.both", .status = StepStatus::Done};
  schedule.record(0, schedule.begin(0, start + 1h), ended_at(start + 1h, {mended}));
  schedule.record(1, slow, ended_at(start + 1h));
  const Agenda again = schedule.begin(1, start + 1h + 200ms);
  EXPECT_EQ(again.load.value_or(runtime::Share()).left_over, runtime::TableKeys{"mart.both"});
}

}  // namespace
}  // namespace granary::server
