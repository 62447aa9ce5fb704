#pragma once

#include "plan/kinds/kind.hpp"

// A dimension with a query. The sources' feeds are histories, and a parent's is its rows.
namespace granary::plan {

// In LoadPlan::displaced, beside the version's keys, valid_from and valid_to: where it ends now, or NULL if it is gone.
inline const std::string displaced_end = "_new.valid_to";

const Kind& dimension_kind();

}  // namespace granary::plan
