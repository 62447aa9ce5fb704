#include "load/kinds/kind_loader.hpp"

#include "load/kinds/date_dimension.hpp"
#include "load/kinds/dimension.hpp"
#include "load/kinds/fact.hpp"
#include "load/kinds/junk_dimension.hpp"

namespace granary::load {

const KindLoader& loader_of(project::ModelKind kind) {
  using enum project::ModelKind;
  static const KindLoader by_plans_alone;
  static const std::map<project::ModelKind, const KindLoader*> loaders{
      {Dimension, &dimension_loader()},
      {DateDimension, &date_dimension_loader()},
      {JunkDimension, &junk_dimension_loader()},
      {Fact, &fact_loader()},
  };
  return loaders.contains(kind) ? *loaders.at(kind) : by_plans_alone;
}

}  // namespace granary::load
