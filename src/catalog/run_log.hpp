#pragma once

#include "base/step.hpp"
#include "engine/engine.hpp"

// meta.runs and meta.steps: what each run did.
namespace granary::catalog {

struct RunReport {
  std::string command;
  Batch batch = 0;
  Instant clock;
  double seconds = 0;
  int64_t done = 0;
  int64_t unchanged = 0;
  int64_t broken = 0;
  int64_t stopped = 0;
};

// With all their columns.
sql::Rel logged_runs();
sql::Rel logged_steps();

// Unchanged steps are only counted, so that the log grows with the work done.
sql::Statements logged(int64_t run, const std::string& command, Instant clock, double seconds, const RunResult& result);

// What takes a run out of the log, so that it can be logged again with more steps.
sql::Statements unlogged(int64_t run);

// Newest first.
std::vector<RunReport> last_runs(engine::Engine& engine, int64_t count);

}  // namespace granary::catalog
