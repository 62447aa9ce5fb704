#pragma once

#include "compile/tables/refresh.hpp"

namespace granary::compile {

// The timeline of the model's query, stored, for the keys that `only` picks or for all. If all of it is wanted and
// only past rows make it fail, the error says so.
sql::Rel query_history(Evaluator& evaluator, const BoundModel& model, const Restriction* only);

}  // namespace granary::compile
