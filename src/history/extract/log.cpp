#include "history/extract/log.hpp"

#include "history/extract/log_replay.hpp"
#include "history/extract/present.hpp"

namespace granary::history {
namespace {

class Log final : public PresentExtraction {
 public:
  Log() : PresentExtraction({.is_reconciled = true, .follows_log = true}) {}

  // The arrival is the copy, if there is one. It comes after the changes.
  NewVersions versions(TableUpdate& update, const Staged& staged, const Arrival& arrival) const override {
    NewVersions logged = staged.pieces.front().is_log() ? versions_of_log(update, staged) : NewVersions();
    if (!arrival.rows) return logged;
    if (logged.versions && !logged.versions->known_rows)
      logged.versions = stashed_if_any(update.scratch, "logged", logged.versions);
    NewVersions copied = versions_of_copy(update, staged, arrival, true, logged.versions);
    report_drift(update, copied.versions, [] { return sql::boolean(true); });
    if (!logged.versions) return copied;
    return {.versions = both(update.state, logged.versions, copied.versions), .predecessors = copied.predecessors};
  }
};

}  // namespace

const Extraction& log_extraction() {
  static const Log extraction;
  return extraction;
}

}  // namespace granary::history
