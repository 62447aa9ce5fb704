#pragma once

#include "cli/command.hpp"

namespace granary::cli {

// What every command takes.
std::vector<Parameter> common_parameters();

// Runs the command that `words` call for, or prints help or the version. Returns the exit status, and throws an Error
// of kind Invalid for a wrong call.
int dispatch(const std::vector<Command>& commands, const Names& words);

}  // namespace granary::cli
