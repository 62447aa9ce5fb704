#include "history/extract/unfinished.hpp"

#include <algorithm>
#include <ranges>

#include "history/quarantine/quarantine.hpp"

namespace granary::history {
namespace {

using sql::col;
using sql::Expr;
using sql::JoinKind;

// The reads of a file since it was last whole, latest first.
std::vector<const Read*> unfinished_reads(const TableUpdate& update, const sources::Part& file) {
  std::vector<const Read*> reads;
  for (const Read& read : update.before.reads | std::views::reverse) {
    if (read.part.id() != file.id()) continue;
    if (!reads.empty() && !reads.back()->part.completes && reads.back()->part.digest != read.part.digest) break;
    reads.push_back(&read);
  }
  // In a copy that is always saved with no line end after its last value, that value may just have changed.
  const auto shows_it = [&](const Read* read) {
    return read->part.was_open || read->part.whole_lines < file.whole_lines;
  };
  if (update.settings.extraction().traits.is_one_copy && std::ranges::none_of(reads, shows_it)) reads.clear();
  return reads;
}

Expr is_after_line(const Read& read, int64_t line) {
  return sql::all_of({is_in_reads(read.id, read.id), sql::infix(line_of_place(), ">", bigint(line))});
}

}  // namespace

void take_back_unfinished(TableUpdate& update, const Staged& staged, const Arrival& arrival) {
  const bool is_copy = update.settings.extraction().traits.is_one_copy;
  if (!update.stored) return;
  sql::Exprs untrue;
  sql::Exprs listed;  // a copy lists its bad rows again
  sql::Exprs batches;
  std::string name;
  int64_t first_read = std::numeric_limits<int64_t>::max();
  for (const StagedPart& part : staged.parts) {
    if (!part.read.part.completes) continue;
    for (const Read* read : unfinished_reads(update, part.read.part)) {
      untrue.push_back(
          is_after_line(*read, part.read.part.rewrites && read->part.rewrites ? 0 : read->part.whole_lines));
      listed.push_back(is_copy ? is_after_line(*read, 0) : untrue.back());
      name = part.read.part.name;
      batches.push_back(bigint(read->batch));
      first_read = std::min(first_read, read->id);
    }
  }
  if (untrue.empty()) return;
  if (update.before.quarantined > 0) release(update, sql::any_of(listed));
  const Names key = update.state.key();
  sql::Rel phantoms = update.stored.filter(sql::any_of(untrue));
  if (is_copy) {
    // A delete that was deduced has the place of an earlier read.
    const sql::Rel deletes =
        update.stored.filter(sql::all_of({col(deleted_column), sql::in_list(col(batch_column), batches),
                                          sql::infix(read_of_place(), "<", bigint(first_read))}));
    phantoms = sql::union_all({phantoms, sql::matching(JoinKind::Semi, deletes, arrival.rows, key)});
  }
  const engine::Scratch found = update.scratch.stash("phantoms", phantoms.select(concat(key, version_id)));
  if (found.count == 0) return;
  update.scratch.warn(fmt("{} was still being written when it was last read, so {} of that reading {} taken back", name,
                          counted(found.count, "version"), found.count == 1 ? "is" : "are"));
  const sql::Rel rest = sql::matching(JoinKind::Anti, update.stored, found.rows, version_id);
  // Any other version of those keys may be the latest now. The table is written anew, with true markers.
  update.stored =
      sql::union_all({sql::matching(JoinKind::Anti, rest, found.rows, key),
                      sql::matching(JoinKind::Semi, rest, found.rows, key).with({{ended_column, bigint(0)}})});
  update.needs_rewrite = true;
}

}  // namespace granary::history
