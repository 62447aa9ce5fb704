#pragma once

#include <functional>

#include "base/step.hpp"
#include "engine/engine.hpp"
#include "project/project.hpp"

namespace granary::engine {
class Database;
class Instance;
}  // namespace granary::engine

// What can be done with a project's warehouse. Each function opens it, for writing only if it must, and closes it.
// They throw Error, and Interrupted; a step that fails is part of the result.
//
// A table may be named in full ("dw.dim_customer") or, where that is unambiguous, without its schema. An unknown
// name is an Error of kind Invalid that gives the nearest.
namespace granary::warehouse {

struct Context {
  const project::Project& project;
  Instant clock;
  Listener& listener;
  engine::Instance* served = nullptr;  // the warehouse, where this process keeps it open
};

struct RunOptions {
  bool collect = true;
  bool load = true;
  bool rebuild = false;    // recompute every model, changed or not
  bool reconcile = false;  // read every table of a database or an API in full
  bool allow_deletes = false;
  Names select;  // only these tables and their inputs; empty for all
};

struct RunResult {
  Batch batch = 0;
  std::vector<StepResult> steps;
};

RunResult run(const Context& context, const RunOptions& options);

// Runs the steps of `publish` alone: those named, or all.
RunResult publish_alone(const Context& context, const Names& targets);

// Writes a new warehouse from what had been collected after a batch.
RunResult rebuild_into(const Context& context, std::optional<Batch> through, const std::filesystem::path& file);

// Reads unparsed rows again, for the tables named or all, and loads.
RunResult retry_quarantine(const Context& context, const Names& tables);

// Returns the table's full name.
std::string reset(const Context& context, const std::string& table);

// Makes the place where the warehouse is its home. Returns the path of the last one, or none if this was it. Unless
// `is_confirmed`, it changes nothing.
std::optional<std::string> adopt(const Context& context, bool is_confirmed);

// Binds every model, as far as the warehouse or a look at the sources tells their columns. Throws if the project is
// invalid, and warns of what it could not check.
void check(const Context& context);

struct PlannedStep {
  std::string name;
  std::string action;  // collect, rejudge, build, rebuild, update, drop, stopped or keep
  std::string reason;
};

std::vector<PlannedStep> plan(const Context& context, const Names& select);

// How the changes of one use of a table reach the target. The texts are short phrases.
struct InputExplanation {
  std::string table;
  std::string alias;
  std::string on_insert;
  std::string on_delete;
  std::vector<std::pair<std::string, std::string>> on_update;  // for each column of the table
};

struct Explanation {
  std::string name;
  std::string strategy;  // incremental or full
  std::string reason;
  std::vector<InputExplanation> inputs;
  std::string sql;  // the statements of a load
};

Explanation explain(const Context& context, const std::string& table);

struct Verdict {
  std::string name;
  std::string status;      // equal, differs or skipped
  int64_t missing = 0;     // rows that a rebuild has and the table lacks
  int64_t unexpected = 0;  // the reverse
  std::string detail;      // some of those rows, or why it was skipped
};

std::vector<Verdict> verify(const Context& context);

struct TableReport {
  std::string name;
  std::string status;  // new, current, behind, broken, stopped or, for a target, inherited
  int64_t rows = 0;
  std::optional<Instant> as_of;  // when the oldest of its data was last collected: lag is the clock less this
  std::string position;
  int64_t quarantined = 0;
  std::string error;
  std::optional<int64_t> retained_bytes;  // of change log, at the source
};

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

struct Status {
  Batch batch = 0;
  std::optional<std::string> copy_of;  // the home of a warehouse that is detached
  std::vector<TableReport> tables;
  std::vector<RunReport> runs;  // the last few, newest first
};

Status status(const Context& context);

struct RowSink {
  std::function<void(const sql::Columns&)> on_columns;
  std::function<void(const engine::Row&)> on_row;
};

// One read-only SELECT.
void query(const Context& context, const std::string& select, const RowSink& sink);

// The same on a session that is open.
void answer(engine::Database& session, const std::string& select, const RowSink& sink,
            std::optional<int64_t> most_rows = {});

// The rows of meta.quarantine, for the tables named or all.
void list_quarantine(const Context& context, const Names& tables, const RowSink& sink);

}  // namespace granary::warehouse
