#pragma once

#include "runtime/loader.hpp"
#include "runtime/reports.hpp"

// The warehouse's side of `publish`: which of its tables each target gets, and the steps that send them.
namespace granary::runtime {

using Targets = std::vector<const project::Target*>;

// Those that have one of these models among their tables.
Targets targets_of(Runtime& runtime, const std::set<sql::TableName>& models);

// With or without "publish." before each name; all for no names.
Targets targets_named(const project::Project& project, const Names& names);

// What records a load's changes for the targets, in that load's commit. Call it before publication(), which moves the
// models' stamps. Like publish_to(), it changes the state in memory.
sql::Statements journal_entries(Runtime& runtime, const LoadedModels& models);

// Runs their steps on the committed tables, and adds them to `steps`. Returns what drops the journals that are done.
sql::Statements publish_to(Runtime& runtime, const Targets& targets, std::vector<StepResult>& steps);

// Reads each target's rows, and compares them with the warehouse's.
std::vector<Verdict> verify_targets(Runtime& runtime);

// Asks no target: it tells how the last step left each.
std::vector<TableReport> target_reports(Runtime& runtime);

}  // namespace granary::runtime
