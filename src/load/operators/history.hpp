#pragma once

#include "load/operators/refresh.hpp"

namespace granary::load {

// The timeline of the model's query, stored, for the keys that `only` picks or for all. If all of it is wanted and
// only past rows make it fail, the error says so.
sql::Rel query_history(plan::Evaluator& evaluator, const plan::BoundModel& model, const plan::Restriction* only);

}  // namespace granary::load
