#include "history/extract/snapshots.hpp"

#include <algorithm>

#include "history/extract/copy_splice.hpp"
#include "history/quarantine/quarantine.hpp"
#include "history/store/reads.hpp"

namespace granary::history {
namespace {

using sql::col;
using sql::JoinKind;

std::set<Instant> dates_of(const Staged& staged) {
  std::set<Instant> dates;
  for (const StagedPart& part : staged.parts) dates.insert(part.read.seen);
  return dates;
}

class Snapshots final : public Extraction {
 public:
  Snapshots() : Extraction({.content = Content::DatedCopies}) {}

  NewVersions versions(TableUpdate& update, const Staged& staged, const Arrival& arrival) const override {
    const Copy copy = one_row_a_key(update, arrival, true);
    // They are compared with whole copies before and after them.
    if (update.scratch.is_small()) update.scratch.expect_rows(arrival.count + update.before.rows);
    const std::set<Instant> dates = dates_of(staged);
    sql::Exprs replaced;
    for (const Read& read : update.before.reads) {
      if (dates.contains(read.seen)) replaced.push_back(bigint(read.id));
    }
    if (!replaced.empty() && update.before.quarantined > 0) release(update, sql::in_list(read_of_place(), replaced));
    NewVersions incoming =
        versions_of_copies(update, dates, copy.rows, arrival.flawed > 0 ? arrival.unsound() : sql::Rel());
    quarantine_rows(update, arrival, copy.losers);
    return incoming;
  }

  // The rows are put back into their copies, which are then spliced in again.
  NewVersions retried_versions(TableUpdate& update, const Staged& staged, const Arrival& arrival) const override {
    const std::set<Instant> dates = dates_of(staged);
    std::vector<sql::Exprs> reads;
    for (const Read& read : update.before.reads) {
      if (dates.contains(read.seen)) reads.push_back({bigint(read.id), sql::instant(read.seen)});
    }
    const sql::Rel stored = stored_copies(update, dates);
    const sql::Rel mended =
        sql::matching(JoinKind::Anti, comparable(update.state, one_row_a_key(update, arrival, true).rows), stored,
                      concat(update.state.key(), {seen_column}));
    const sql::Rel rows =
        update.scratch.stash("amended", sql::union_all({stored, mended.select(stored.columns())})).rows;
    const sql::Rel left = sql::matching(JoinKind::Anti, unparsed_rows(update), arrival.sound(), {place_column});
    const sql::Rel flawed = with_reads(left, {seen_column}, reads).with(key_from_text(update, col(key_text_column)));
    NewVersions incoming = versions_of_copies(update, dates, rows, update.scratch.stash("flawed", flawed).rows);
    std::vector<Read> changed;
    std::ranges::copy_if(update.state.reads, std::back_inserter(changed),
                         [&](const Read& read) { return dates.contains(read.seen); });
    std::ranges::move(save_changed_reads(update.settings.name(), changed), std::back_inserter(update.statements));
    return incoming;
  }

  sql::Expr in_opening(std::span<const Read> reads) const override {
    const auto earliest = std::ranges::min_element(reads, {}, [](const Read& read) { return read.part.date; });
    if (!earliest->part.date) return is_in_reads(earliest->id, earliest->id);
    return sql::eq(col(effective_column), sql::instant(*earliest->part.date));
  }
};

}  // namespace

const Extraction& snapshots_extraction() {
  static const Snapshots extraction;
  return extraction;
}

}  // namespace granary::history
