#pragma once

#include "base/error.hpp"

namespace granary::project {

struct Check {
  Text name;
  Text predicate;
};

}  // namespace granary::project
