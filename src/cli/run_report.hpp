#pragma once

#include "cli/rows.hpp"
#include "operations/operations.hpp"

namespace granary::cli {

// Every step with all that is known of it, for programs.
Table step_table(const RunResult& result);

// The steps and a line of totals, for people.
void print_summary(const RunResult& result, double seconds);

// Tells on standard error why steps are broken or stopped. False if that is no failure of the run.
bool print_failures(const RunResult& result);

}  // namespace granary::cli
