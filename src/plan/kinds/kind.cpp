#include "plan/kinds/kind.hpp"

#include "plan/kinds/date_dimension.hpp"
#include "plan/kinds/dimension.hpp"
#include "plan/kinds/fact.hpp"
#include "plan/kinds/junk_dimension.hpp"
#include "plan/kinds/query.hpp"
#include "plan/kinds/shaping.hpp"
#include "plan/kinds/time_dimension.hpp"

namespace granary::plan {

const Kind& kind_of(project::ModelKind kind) {
  using enum project::ModelKind;
  static const std::map<project::ModelKind, const Kind*> kinds{
      {Ods, &ods_kind()},
      {Dimension, &dimension_kind()},
      {DateDimension, &date_dimension_kind()},
      {TimeDimension, &time_dimension_kind()},
      {JunkDimension, &junk_dimension_kind()},
      {Fact, &fact_kind()},
      {Mart, &mart_kind()},
  };
  return *kinds.at(kind);
}

void Kind::check_names(const project::Model& model, const Names& columns) const {
  grain_of(model, columns);
}

std::string Kind::how_incremental(const BoundModel& model) const {
  return fmt("changed rows lead to the values of ({}) that they can touch, and only those are computed again",
             join(model.grain));
}

}  // namespace granary::plan
