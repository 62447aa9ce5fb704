#include "history/extract/none.hpp"

#include "history/extract/present.hpp"

namespace granary::history {
namespace {

class None final : public PresentExtraction {
 public:
  None() : PresentExtraction({.is_collected = false}) {}

  NewVersions versions(TableUpdate& /*update*/, const Staged& /*staged*/, const Arrival& /*arrival*/) const override {
    return {};
  }
};

}  // namespace

const Extraction& no_extraction() {
  static const None extraction;
  return extraction;
}

}  // namespace granary::history
