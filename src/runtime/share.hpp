#pragma once

#include "runtime/runtime.hpp"

// A server runs several loads at once, each on its own share of the models.
//
// A brief load claims its inputs, which stand still until it ends. A long one reads them as they were when it began, so
// it holds up no collect and no load of them. A load waits for a brief one, but leaves to a long one the models that it
// has. Those catch up by the change afterwards.
namespace granary::runtime {

// The models that a load is for. With each come those that it bears on: its readers, and all that roles tie to it.
struct Share {
  enum class Kind : uint8_t {
    Changes,   // the readers of `sources`
    Clock,     // those to which time has given work, and those that are broken
    All,       // every model
    Rebuilds,  // those that are outdated or have left the project; the other kinds leave the outdated ones to this
  };

  Kind kind = Kind::All;
  plan::TableNames sources;  // no other session collects or purges these
  TableKeys left_over;       // models that it is for too, as an earlier load had to leave them
  bool is_brief = false;
  bool builds_new = false;  // it doesn't leave to the rebuilds the models that have never been built
  Names resting;            // broken steps, to leave out with all that depends on them
  Names uncollected;        // source tables that will soon be collected; where that matters, their readers wait
};

// What a load of a share leaves to others, or to a later one.
struct Remainder {
  TableKeys left_over;          // to load once other loads have ended
  bool has_outdated = false;    // so rebuilds are due
  bool was_brief = false;       // so no other load left anything to it
  bool was_called_off = false;  // as an input that it isolated was made anew, or a calendar has to change
};

struct ClaimedShare {
  Claims::Claim claim;  // of the models to load as `writes`, and the inputs to isolate as `follows`
  std::set<sql::TableName> selected;
  bool is_due = false;  // some of those have work to do
  Remainder remainder;
};

// Leaves the session with the catalog, and the journals, that the load is to read.
ClaimedShare claim_share(Runtime& runtime, const Share& share, Instant clock);

// Whether the inputs that a load isolated still read as they did in the session's own catalog.
bool isolation_held(Runtime& runtime, const TableKeys& isolated, const catalog::Catalog& latest);

}  // namespace granary::runtime
