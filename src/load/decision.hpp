#pragma once

#include <functional>

#include "catalog/catalog.hpp"
#include "plan/graph/graph.hpp"

// Whether a model needs loading, and why in full. It does no I/O: `run`, `plan`, `status` and `verify` all ask it.
namespace granary::load {

// How one of a model's feeds stands.
struct Standing {
  catalog::Mark mark;  // a source's present one, or a model's published one
  bool is_model = false;
  bool is_changed = false;  // a model, by this load
  bool is_new = false;      // likewise, with no changes to follow
  Batch purged_through = 0;
};

struct Decision {
  plan::TableNames changed;  // its feeds that have changes for it
  std::string full_because;
  std::string clock_because;  // why the passing of time gives it work, if it does

  bool is_due() const { return !changed.empty() || !full_because.empty() || !clock_because.empty(); }
};

Decision decide(const plan::Node& node, const catalog::ModelState& state, const plan::Clock& clock,
                const std::function<Standing(const sql::TableName&)>& standing_of);

}  // namespace granary::load
