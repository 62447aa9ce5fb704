#pragma once

#include "base/step.hpp"
#include "format/migrations.hpp"
#include "plan/layout.hpp"
#include "publish/ledger.hpp"

// What one load leaves for the next, in meta.state. Maps are keyed by key_of() a table.
namespace granary::catalog {

inline std::string key_of(const sql::TableName& table) {
  return lower(table.text());
}

// One state of a table. For a source that is its last changed batch and its generation; for a model, the number of the
// run that last changed it.
struct Mark {
  int64_t version = 0;
  int64_t generation = 0;

  bool operator==(const Mark&) const = default;
};

using Marks = std::map<std::string, Mark>;

struct ModelState {
  sql::TableName table;
  bool exists = false;  // a dimension's state outlives its table, so that no surrogate key is given twice
  plan::Layout layout;
  plan::Tally tally;
  int64_t version = 0;
  int64_t stamp = 0;  // rises with `version`, but does not repeat in a new or restored warehouse
  // What its rows were computed from:
  std::string fingerprint;
  int64_t derived_in = format::version;  // by the release of this format
  Marks seen;
  std::string clock_reading;
  std::string rebuild_because;  // set if they no longer follow from those
  // How its last step ended, if not well:
  bool is_broken = false;
  std::string error;
};

struct LoadState {
  int64_t runs = 0;
  Batch batch = 0;  // the last that was given out
  // Of the last load:
  Instant clock;
  Batch loaded_batch = 0;
  Marks sources;
  std::map<std::string, Instant> as_of;      // for each model, when the oldest of its data was collected
  std::map<std::string, std::string> views;  // the name of each role's view in `dw`, and a digest of its definition
  publish::Ledger ledger;
};

class Catalog {
 public:
  Catalog(engine::Engine& engine, const format::Records& records);

  // A blank one for a model that was never loaded.
  const ModelState& of(const sql::TableName& table) const;

  // What writes all that differs from when it was read.
  sql::Statements changes() const;

  LoadState load;
  std::map<std::string, ModelState> models;

 private:
  std::map<std::string, std::string> stored_;
};

}  // namespace granary::catalog
