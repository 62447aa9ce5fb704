#include "load/kinds/dimension.hpp"

#include "load/kinds/date_dimension.hpp"

namespace granary::load {

Outcome load_dimension(engine::ScratchSpace& scratch, const plan::BoundModel& declared, Inputs inputs, Draft& draft,
                       Inferred inferred, const DimensionOf& dimension_of) {
  inputs.keeps_inferred = inferred == Inferred::Keep;
  Draft next = draft;
  const Outcome outcome = refresh({scratch, declared, inputs, dimension_of}, next);
  if (outcome.years_may_move) track_years(scratch, next, outcome.is_whole);
  draft = std::move(next);
  return outcome;
}

}  // namespace granary::load
