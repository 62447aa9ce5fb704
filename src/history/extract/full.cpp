#include "history/extract/full.hpp"

#include "history/extract/present.hpp"
#include "history/extract/unfinished.hpp"

namespace granary::history {
namespace {

class Full final : public PresentExtraction {
 public:
  Full() : PresentExtraction({.is_one_copy = true}) {}

  NewVersions versions(TableUpdate& update, const Staged& staged, const Arrival& arrival) const override {
    take_back_unfinished(update, staged, arrival);
    return versions_of_copy(update, staged, arrival, true);
  }
};

}  // namespace

const Extraction& full_extraction() {
  static const Full extraction;
  return extraction;
}

}  // namespace granary::history
