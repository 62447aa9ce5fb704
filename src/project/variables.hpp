#pragma once

#include "base/error.hpp"

namespace granary::project {

// Fills in ${NAME} and ${NAME:-default} from the environment. A variable that is unset and has no default stays as
// written, and is added to `unset`.
Text expand_variables(const Text& setting, std::vector<Text>& unset);

// Throws for the first of `unset`.
void refuse_unset(const std::vector<Text>& unset);

}  // namespace granary::project
