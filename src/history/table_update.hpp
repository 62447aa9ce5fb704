#pragma once

#include "engine/scratch_space.hpp"
#include "history/settings.hpp"

namespace granary::history {

// One change to one table, from its start to its commit.
struct TableUpdate {
  TableUpdate(const Settings& table_settings, std::shared_ptr<const TableState> current, engine::Database& database,
              Listener& listener)
      : settings(table_settings),
        session(database),
        scratch(database, [&listener, step = settings.name().text()](
                              const std::string& message) { listener.warn(step, message); }),
        committed(std::move(current)),
        before(*committed),
        state(before),
        result{.name = settings.name().text()} {}

  Settings settings;
  engine::Database& session;
  engine::ScratchSpace scratch;

  std::shared_ptr<const TableState> committed;  // keeps `before` alive
  const TableState& before;
  TableState state;  // as the commit will leave it
  sql::Rel stored;   // the versions so far, with their markers, under the columns of `state`; null if there is no table
  bool needs_rewrite = false;   // those versions are not the table's, or their markers may no longer hold
  sql::Statements alterations;  // short of that: what gives the table those columns

  Batch batch = 0;  // 0 if it adds no versions
  Instant clock;
  Instant seen;
  std::string detached_at;  // as the Store's
  bool allow_deletes = false;
  bool reconciles = false;
  bool reads_whole = false;       // a table that has a watermark, so the keys that it lacks are deleted
  bool is_copy_unasked = false;   // and if so, its source is the cause, and not a command or an edit
  bool key_ignores_case = false;  // at the source
  bool may_mend = false;          // rows that are in the quarantine may now come without a flaw

  sql::Statements statements;  // to commit with the versions
  sql::Rel new_reads;          // likewise, rows of meta.reads
  bool quarantine_touched = false;
  bool sealed = false;   // its statements are complete
  bool is_idle = false;  // it has none, and only the time of its collect is to be stored
  StepResult result;
};

}  // namespace granary::history
