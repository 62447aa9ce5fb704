#pragma once

#include "plan/derive/evaluator.hpp"

namespace granary::plan {

// The query's changes can't be worked out from its inputs' changes alone.
class NeedsWholeGroups : public std::exception {};

// The query's rows now less its rows at the last load, exactly, with sign_column as a count; pairs may cancel. Null if
// no change reaches it. Throws NeedsWholeGroups for a change under a group, a window, a LIMIT or a NOT IN.
sql::Rel signed_changes(Evaluator& evaluator, const sql::Rel& query);

}  // namespace granary::plan
