#pragma once

#include "cli/command.hpp"

namespace granary::cli {

// Scripts that complete the commands, their options, and those values that a `value_name` describes: a choice such as
// "csv|json", a DIR, or a FILE or PATH.
std::string bash_completion(const std::vector<Command>& commands);
std::string zsh_completion(const std::vector<Command>& commands);
std::string fish_completion(const std::vector<Command>& commands);

}  // namespace granary::cli
