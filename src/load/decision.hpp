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
  // Of a source:
  Batch purged_through = 0;
  std::map<std::string, int64_t> column_changed_in;
  // Of a model:
  std::optional<int64_t> journal_since;  // its changes since this version are known
  bool is_changed = false;               // by this load
  bool is_new = false;                   // likewise, as a new table
  Names new_columns;                     // of a new table that differs only by having these, or in their types
};

Standing standing_of(const history::TableStatus& source);
Standing standing_of(const catalog::ModelState& model);

struct Decision {
  plan::TableNames changed;  // its feeds that have changes for it
  std::string full_because;
  std::string clock_because;  // why the passing of time gives it work, if it does
  bool is_outdated = false;   // it is recomputed for some other reason than that

  bool is_due() const { return !changed.empty() || !full_because.empty() || !clock_because.empty(); }
};

// The columns of a feed that the model would read now, or none if it may be any. It is asked only about a feed whose
// columns have changed, as the answer takes binding.
using ColumnsRead = std::function<std::optional<Names>(const sql::TableName&)>;

Decision decide(const plan::Node& node, const catalog::ModelState& state, const plan::Clock& clock,
                const std::function<Standing(const sql::TableName&)>& standing_of,
                const ColumnsRead& columns_read = {});

}  // namespace granary::load
