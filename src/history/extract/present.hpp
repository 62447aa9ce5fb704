#pragma once

#include "history/extract/extraction.hpp"
#include "history/extract/new_versions.hpp"

namespace granary::history {

// What the ways share that tell the present: a row adds a version if it differs from its key's latest.
class PresentExtraction : public Extraction {
 public:
  using Extraction::Extraction;

  NewVersions retried_versions(TableUpdate& update, const Staged& staged, const Arrival& arrival) const override;
  sql::Expr in_opening(std::span<const Read> reads) const override;

 protected:
  // versions(), for rows that follow the stored versions and any `earlier` ones of this update. A `whole` copy deletes
  // the keys that it lacks.
  static NewVersions versions_of_copy(TableUpdate& update, const Staged& staged, const Arrival& arrival, bool whole,
                                      const sql::Rel& earlier = {});

  // For the versions of a whole copy of a table that is usually read in part. A `reconcile` counts those that
  // `were_missed` by such reads, and any other copy warns of its deletes.
  static void report_drift(TableUpdate& update, const sql::Rel& versions,
                           const std::function<sql::Expr()>& were_missed);
};

}  // namespace granary::history
