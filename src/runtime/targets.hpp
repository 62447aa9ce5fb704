#pragma once

#include "runtime/reports.hpp"
#include "runtime/runtime.hpp"

// The warehouse's side of `publish`: which of its tables each target gets, and the steps that send them.
namespace granary::runtime {

using Targets = std::vector<const project::Target*>;

// Those that have one of these models among their tables.
Targets targets_of(Runtime& runtime, const std::set<sql::TableName>& models);

// With or without "publish." before each name; all for no names.
Targets targets_named(const project::Project& project, const Names& names);

// For each model of which some target lacks changes that it could take alone, the oldest stamp that such a one has.
std::map<std::string, int64_t> oldest_sent(Runtime& runtime, const catalog::Catalog& catalog);

// Brings a ledger into line with the project's targets.
void open_ledger(Runtime& runtime, publish::Ledger& ledger);

// Runs their steps on the committed tables, and adds them to `steps`. Returns how it left each, for the ledger.
std::map<std::string, publish::TargetState> publish_to(Runtime& runtime, const Targets& targets,
                                                       std::vector<StepResult>& steps);

// Reads each target's rows, and compares them with the warehouse's.
std::vector<Verdict> verify_targets(Runtime& runtime);

// Asks no target: it tells how the last step left each.
std::vector<TableReport> target_reports(Runtime& runtime);

}  // namespace granary::runtime
